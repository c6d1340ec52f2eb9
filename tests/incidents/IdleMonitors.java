// The time goes to the safepoint's clean-up, which walks millions of monitors. Neither
// the operation nor the thread that asked for it is at fault.
import java.lang.management.ManagementFactory;

public class IdleMonitors {
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        Thread probe = new Thread(() -> {
            try {
                for (int i = 0; i < 8; i++) {
                    Thread.sleep(400);
                    ManagementFactory.getThreadMXBean().findMonitorDeadlockedThreads();
                }
            } catch (InterruptedException e) {
            }
        }, "health-check");
        probe.start();
        while (probe.isAlive()) {
            for (int i = 0; i < 1_000_000; i++) {
                Object lock = sink = new Object();
                synchronized (lock) { lock.hashCode(); } // hashing a held lock inflates it
            }
            Thread.sleep(300);
        }
    }
}
