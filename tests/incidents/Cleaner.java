// A thread calls System.gc() after each batch.
public class Cleaner {
    static void purge() { System.gc(); }

    public static void main(String[] args) throws Exception {
        Object[] kept = Incident.smallObjects(2_000_000);
        Thread.currentThread().setName("cleaner");
        purge();
        Incident.ready();
        for (int i = 0; i < 6; i++) {
            Thread.sleep(150);
            purge();
        }
        Incident.sink = kept;
    }
}
