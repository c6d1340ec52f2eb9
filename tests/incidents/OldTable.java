// New objects are written all over a large old array, so each young collection scans much of it.
public class OldTable {
    public static void main(String[] args) throws Exception {
        Object[] table = new Object[20_000_000], changing = new Object[table.length / 128];
        System.gc();
        Incident.ready();
        for (int round = 0; round < 90; round++) {
            Object entry = new Object();
            for (int i = 0; i < changing.length; i++) {
                Object value = i % 4 == 0 ? entry : table;
                if (Incident.FIXED) changing[i] = value;
                else table[i * 128] = value;
            }
            Incident.allocate(50);
        }
    }
}
