// The young pauses go to scanning the stacks of 2,000 idle threads, 300 frames each.
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

public class DeepStacks {
    static volatile Object sink;
    static final int THREADS = Incident.FIXED ? 200 : 2000;
    static final CountDownLatch parked = new CountDownLatch(THREADS);

    static void descend(int depth, Object local) {
        if (depth > 0) descend(depth - 1, local);
        else for (parked.countDown(); ; ) LockSupport.park();
        sink = local;
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < THREADS; i++) {
            Thread t = new Thread(() -> descend(300, new Object()));
            t.setDaemon(true);
            t.start();
        }
        parked.await();
        for (int i = 0; i < 3_000_000; i++) sink = new byte[1000];
    }
}
