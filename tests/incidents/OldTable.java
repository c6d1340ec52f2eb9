// New objects are written all over a large old array, so each young collection scans much of it.
public class OldTable {
    public static void main(String[] args) throws Exception {
        Object[] table = new Object[20_000_000];
        System.gc();
        Incident.ready();
        for (int round = 0; round < 20; round++) {
            Object entry = new Object();
            for (int i = 0; i < table.length; i += Incident.FIXED ? 4096 : 128) table[i] = entry;
            Incident.allocate(50);
        }
    }
}
