// The heap is full of live data. Full collections run back to back and free nearly nothing.
// Raise -Xmx or find the leak.
import java.util.ArrayDeque;

public class HeapFull {
    static volatile Object sink;

    public static void main(String[] args) {
        ArrayDeque<Object[]> leak = new ArrayDeque<>();
        try {
            for (;;) {
                Object[] block = new Object[1000];
                for (int i = 0; i < block.length; i++) block[i] = new int[8];
                leak.add(block);
                if (Incident.FIXED && leak.size() == 100) break;
            }
        } catch (OutOfMemoryError full) {
            for (int i = 0; i < 50; i++) leak.poll();
        }
        long end = System.nanoTime() + 2_000_000_000L;
        for (int round = 0; round < 10_000 && System.nanoTime() < end; round++) {
            Object[] block = leak.poll();
            for (int i = 0; i < block.length; i++) block[i] = new int[8];
            leak.add(block);
        }
    }
}
