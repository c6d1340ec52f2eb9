// New objects are written all over a large old array, so each young collection scans much of it.
public class OldTable {
    public static void main(String[] args) throws Exception {
        Object[] table = new Object[20_000_000], changing = new Object[table.length / 128];
        System.gc();
        Incident.ready();
        for (int round = 0; round < 90; round++) {
            Object entry = new Object();
            if (Incident.FIXED) java.util.Arrays.fill(changing, entry);
            else for (int i = 0; i < table.length; i += 128) table[i] = entry;
            Incident.allocate(50);
        }
    }
}
