// Each object lives a little longer than it takes to fill the young generation.
public class Sessions {
    public static void main(String[] args) throws Exception {
        Object[][] ring = new Object[Integer.getInteger("sessions", 4000)][];
        Incident.ready();
        int requests = Integer.getInteger("requests", 300_000);
        for (int i = 0; i < requests; i++) ring[i % ring.length] = Incident.smallObjects(200);
    }
}
