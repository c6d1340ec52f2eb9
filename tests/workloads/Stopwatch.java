import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;

/** Times pauses as the application sees them. */
final class Stopwatch {
    private static final List<GarbageCollectorMXBean> COLLECTORS =
            ManagementFactory.getGarbageCollectorMXBeans();

    /** The median of this many runs of the command, with a sleep before each. */
    static long paced(int count, int gap, String[] command) throws Exception {
        long[] times = new long[count];
        for (int i = 0; i < count; i++) {
            Thread.sleep(gap);
            long start = System.nanoTime();
            if (command[0].equals("young")) {
                times[i] = allocateUntilCollected();
            } else {
                Workload.run(command);
                times[i] = System.nanoTime() - start;
            }
        }
        Arrays.sort(times);
        return times[count / 2];
    }

    /** Returns how long the allocation took that had to wait for the collection. */
    private static long allocateUntilCollected() {
        GarbageCollectorMXBean young = COLLECTORS.get(0);
        long before = young.getCollectionCount();
        for (;;) {
            long start = System.nanoTime();
            Workload.sink = new byte[8192];
            long time = System.nanoTime() - start;
            if (young.getCollectionCount() != before) {
                return time;
            }
        }
    }

    /** The longest step of a loop that maps, touches and unmaps memory, and so takes mmap_lock. */
    static long hiccup(int milliseconds) throws Exception {
        long longest = 0;
        long end = System.nanoTime() + milliseconds * 1000000L;
        for (long last = System.nanoTime(); last < end; ) {
            Thread thread = new Thread(null, () -> { }, "short-lived", 64 << 20);
            thread.start();
            thread.join();
            long now = System.nanoTime();
            longest = Math.max(longest, now - last);
            last = now;
        }
        return longest;
    }
}
