// A cache of a fixed size (-Dmb) that hardly fits the heap. Nothing leaks.
public class BigCache {
    static Object[] block() {
        Object[] block = new Object[200];
        for (int i = 0; i < block.length; i++) block[i] = new long[8];
        return block;
    }

    public static void main(String[] args) throws Exception {
        Object[] cache = new Object[Integer.getInteger("mb") * 62];
        for (int i = 0; i < cache.length; i++) cache[i] = block();
        System.gc();
        Incident.ready();
        for (int i = 0; i < 20_000; i++) {
            Incident.sink = block();
            if (i % 4 == 0) cache[i * 7919 % cache.length] = block();
        }
    }
}
