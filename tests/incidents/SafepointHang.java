// "report-builder" is in SafepointHang.mix, a counted loop with no poll, and holds up a
// safepoint for about 8 s (-Dms sets it). With the argument "forever" it never ends, and must be killed.
// The thread ends as soon as the loop does; with -Dlinger=true it lives a second longer.
public class SafepointHang {
    static volatile long sink;

    static long mix(int outer, int inner) {
        long h = 1;
        for (int i = 0; i < outer; i++) for (int j = 0; j < inner; j++) h = h * 31 + (h >>> 7) + j;
        return h;
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 20_000; i++) sink = mix(20, 200);
        long start = System.nanoTime();
        sink = mix(100, 1_000_000);
        int outer = args.length > 0 ? Integer.MAX_VALUE : (int) (Long.getLong("ms", 8000) * 100_000_000L / (System.nanoTime() - start));
        Incident.ready();
        new Thread(() -> {
            sink = mix(outer, 1_000_000);
            if (Boolean.getBoolean("linger")) java.util.concurrent.locks.LockSupport.parkNanos(1_000_000_000L);
        }, "report-builder").start();
        Thread.sleep(300);
        System.out.println("app: asking for a safepoint");
        System.gc();
        System.out.println("app: resumed");
        Thread.sleep(300);
    }
}
