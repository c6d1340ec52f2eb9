// Thousands of RevokeBias safepoints. Set -XX:-UseBiasedLocking.
// The thresholds stand in for an application with many lock classes.
import java.util.concurrent.*;

public class BiasStorm {
    static volatile int sink;

    public static void main(String[] args) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(8);
        for (int i = 0; i < 24_000; i++) {
            Object lock = new StringBuilder();
            synchronized (lock) { sink++; }
            pool.submit(() -> { synchronized (lock) { sink++; } }).get();
        }
        pool.shutdown();
    }
}
