// Run it in a cgroup with a quota of 50ms per 100ms.
// The JVM sized itself for 32 CPUs and has half of one. It needs more quota: one GC worker
// alone saved only 5% of the pause time.
public class ManyCores {
    public static void main(String[] args) {
        Object[] ring = new Object[1_500_000];
        for (int i = 0; i < 20_000_000; i++) ring[i % ring.length] = new int[8];
    }
}
