// Every young pause scans the string table, which String.intern() has filled.
public class InternedStrings {
    static volatile Object sink;

    public static void main(String[] args) {
        String[] kept = new String[3_000_000];
        for (int i = 0; i < kept.length; i++) kept[i] = Incident.FIXED ? "column-" + i : ("column-" + i).intern();
        for (int i = 0; i < 10_000_000; i++) sink = new byte[1000];
        sink = kept;
    }
}
