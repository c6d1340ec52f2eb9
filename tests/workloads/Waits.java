import java.io.IOException;
import java.nio.channels.Selector;
import java.util.Random;
import java.util.zip.Deflater;

/** Ways to lose time outside a safepoint, each with what the program itself felt of it. */
final class Waits {
    private static final long MS = 1000000;
    private static volatile long feltNs;

    private Waits() {}

    /** Adds up the steps of a busy loop that took longer than a step can. */
    static void feel(int leastMilliseconds, int bytesPerStep) {
        for (long before = System.nanoTime(), now; !Workload.stopping; before = now) {
            if (bytesPerStep > 0) {
                Workload.sink = new byte[bytesPerStep];
            }
            now = System.nanoTime();
            if (now - before >= leastMilliseconds * MS) {
                feltNs += now - before;
            }
        }
    }

    static long felt() {
        return feltNs;
    }

    /** Sits in a JNI critical section for about so long, or until a test releases it (spin.c). */
    static void hold(String library, int milliseconds) {
        System.load(library);
        holdCritical(new byte[1], milliseconds);
    }

    private static native void holdCritical(byte[] array, int milliseconds);

    /** How many threads are in holdCritical(), after a moment for them to get into their sections. */
    static long holders() throws InterruptedException {
        long count = Thread.getAllStackTraces().values().stream()
                .filter(stack -> stack.length > 0 && stack[0].getMethodName().equals("holdCritical"))
                .count();
        Thread.sleep(100);
        return count;
    }

    /** Idles as a server's event loop does. */
    static void select(int milliseconds) throws IOException {
        try (Selector selector = Selector.open()) {
            selector.select(milliseconds);
        }
    }

    /** One short critical section after another, as a server that compresses its answers has. */
    static void compress() {
        byte[] in = new byte[2000];
        new Random(1).nextBytes(in);
        Deflater deflater = new Deflater();
        deflater.setInput(in);
        deflater.finish();
        deflater.deflate(new byte[4000]);
        deflater.end();
    }

    /** On JDK 22 and later. It takes a handshake with every thread. */
    static void closeSharedArena() throws Exception {
        Class<?> arena = Class.forName("java.lang.foreign.Arena");
        ((AutoCloseable) arena.getMethod("ofShared").invoke(null)).close();
    }

    /** How long it took to get a running thread's stack, which newer JVMs do in a handshake. */
    static long sample(Thread thread, int times) {
        long start = System.nanoTime();
        for (int i = 0; i < times; i++) {
            thread.getStackTrace();
        }
        return System.nanoTime() - start;
    }
}
