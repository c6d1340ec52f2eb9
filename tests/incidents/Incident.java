// What the incidents' programs share. Each prints "ready" where a tracer is to attach late.
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import javax.management.ObjectName;

final class Incident {
    /** The program is to behave as it would after the change that gcbpf advises. */
    static final boolean FIXED = Boolean.getBoolean("fixed");
    static volatile Object sink;

    private Incident() {}

    /** Waits for a line, or for the end of the input. */
    static void ready() throws IOException {
        System.out.println("ready");
        System.in.read();
    }

    static void allocate(int megabytes) {
        for (int i = 0; i < megabytes * 1000; i++) sink = new byte[1000];
    }

    /** Small objects, which make a full collection slow: 28 MB a million. */
    static Object[] smallObjects(int count) {
        Object[] kept = new Object[count];
        for (int i = 0; i < count; i++) kept[i] = new int[2];
        return kept;
    }

    static void parkThreads(int count, int depth) throws InterruptedException {
        CountDownLatch parked = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(() -> descend(depth, parked));
            thread.setDaemon(true);
            thread.start();
        }
        parked.await();
    }

    private static void descend(int depth, CountDownLatch parked) {
        if (depth > 0) descend(depth - 1, parked);
        else for (parked.countDown(); ; ) LockSupport.park();
    }

    static void diagnose(String command, String... arguments) throws Exception {
        ObjectName bean = new ObjectName("com.sun.management:type=DiagnosticCommand");
        boolean any = arguments.length > 0;
        sink = ManagementFactory.getPlatformMBeanServer().invoke(bean, command,
            any ? new Object[] {arguments} : null, any ? new String[] {String[].class.getName()} : null);
    }

    static byte[] bytesOf(Class<?> type) throws IOException {
        try (InputStream in = type.getResourceAsStream(type.getName() + ".class")) {
            byte[] bytes = new byte[in.available()];
            new DataInputStream(in).readFully(bytes);
            return bytes;
        }
    }

    /** A class of its own, in a loader of its own, as a script engine makes them. */
    static Runnable instanceOfCopy(byte[] bytes) throws ReflectiveOperationException {
        Class<?> copy = new ClassLoader() {
            Class<?> define() { return defineClass(null, bytes, 0, bytes.length); }
        }.define();
        return (Runnable) copy.getConstructor().newInstance();
    }
}
