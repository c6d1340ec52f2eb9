// Each request takes a buffer that is too large for any region, and G1 collects for it.
public class Uploads {
    public static void main(String[] args) throws Exception {
        Object[] inFlight = new Object[3], sessions = new Object[3000];
        for (int i = 0; i < 1000; i++) {
            if (!Incident.FIXED || i < inFlight.length) inFlight[i % inFlight.length] = new byte[20 << 20];
            for (int j = 0; j < 30; j++) sessions[(i * 30 + j) % sessions.length] = Incident.smallObjects(200);
        }
    }
}
