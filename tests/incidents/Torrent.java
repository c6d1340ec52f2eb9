// Threads allocate faster than a concurrent collector can mark what lives.
public class Torrent {
    public static void main(String[] args) throws Exception {
        Object[] kept = Incident.smallObjects(1_500_000);
        Incident.allocate(1500);
        Incident.ready();
        for (int i = 0; i < 2000; i++) {
            Incident.allocate(1);
            if (i % 2 == 0) Thread.sleep(1);
        }
        Incident.sink = kept;
    }
}
