// Objects are replaced faster than a concurrent collector can mark those that live.
public class Torrent {
    static void replace(Object[][] ring, int count) throws InterruptedException {
        for (int i = 0; i < count; i++) {
            ring[i % ring.length] = Incident.smallObjects(200);
            if (i % 200 == 0) Thread.sleep(1);
        }
    }

    public static void main(String[] args) throws Exception {
        Object[][] ring = new Object[5000][];
        replace(ring, 60_000);
        Incident.ready();
        replace(ring, 200_000);
    }
}
