import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.List;

/**
 * A JVM that pauses on request. Each command comes as an argument or as a line on stdin, and each
 * line is answered with "done". A command's words are joined by colons, as in "gc:3" or
 * "again:dumper:dump:1". It exits at the end of its input.
 */
public final class Workload {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private static final List<Object> HOARD = new ArrayList<>();
    private static byte[][] live = new byte[1][];
    private static volatile Thread latest;
    static volatile Object sink;
    static volatile boolean stopping;

    public static void main(String[] arguments) throws Exception {
        System.setOut(new java.io.PrintStream(System.out, true, "UTF-8")); // whatever the locale
        for (String argument : arguments) {
            run(argument.split(":"));
        }
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        System.out.println("done");
        for (String line; (line = input.readLine()) != null; ) {
            run(line.split(":"));
            System.out.println("done");
        }
    }

    static void run(String[] words) throws Exception {
        switch (words[0]) {
            case "live": keepAlive(number(words, 1)); break;
            case "churn": churn(number(words, 1)); break;
            case "strings": copies(words[1], number(words, 2)); break;
            case "rename-among": Thread.currentThread().setName(copies(words[1], number(words, 2))); break;
            case "hoard": hoard(number(words, 1), 16); break;
            case "pages": hoard(number(words, 1), 4); break;
            case "drop": HOARD.clear(); break;
            case "gc": repeat(words, System::gc); break;
            case "dump": repeat(words, () -> THREADS.dumpAllThreads(false, false)); break;
            case "empty": repeat(words, THREADS::findDeadlockedThreads); break;
            case "time": time(tail(words, 1)); break;
            case "paced": print(Stopwatch.paced(number(words, 1), number(words, 2), tail(words, 3))); break;
            case "hiccup": print(Stopwatch.hiccup(number(words, 1))); break;
            case "jcmd": diagnose(words[1], tail(words, 2)); break;
            case "idle": startIdleThreads(number(words, 1)); break;
            case "sleep": Thread.sleep(number(words, 1)); break;
            case "loop": start(words[1], () -> Stragglers.loop(number(words, 2))); break;
            case "copy": start(words[1], () -> Stragglers.copy(number(words, 2))); break;
            case "touch": start(words[1], () -> Stragglers.touch(words[2])); break;
            case "native": start(words[1], () -> Stragglers.runNative(words[2], number(words, 3))); break;
            case "again": start(words[1], () -> run(tail(words, 2))); break;
            case "once": once(words[1], () -> run(tail(words, 2))); break;
            case "join": latest.join(); break;
            case "spin": Stragglers.loop(number(words, 1)); break;
            case "forever": Stragglers.hang(number(words, 1)); break;
            case "rename": Thread.currentThread().setName(words[1]); break;
            case "load": System.load(words[1]); break;
            case "nap": startNappers(number(words, 1), number(words, 2)); break;
            case "relay": relay(words[1]); break;
            case "stress": Stresses.prepare(words[1], number(words, 2)); break;
            case "strain": Stresses.run(words[1], number(words, 2)); break;
            case "call": System.out.println(Callers.call(words[1], words[2], number(words, 3))); break;
            case "feel": once(words[1], () -> Waits.feel(number(words, 2), number(words, 3))); break;
            case "felt": print(Waits.felt()); break;
            case "hold": Waits.hold(words[1], number(words, 2)); break;
            case "holders": print(Waits.holders()); break;
            case "select": Waits.select(number(words, 1)); break;
            case "compress": Waits.compress(); break;
            case "arena": Waits.closeSharedArena(); break;
            case "sample": print(Waits.sample(latest, number(words, 1))); break;
            case "stop": stopping = true; break;
            case "checksum": System.out.println(Stragglers.checksumOfChurn(number(words, 1))); break;
            case "exit": System.exit(number(words, 1)); break;
            default: throw new IllegalArgumentException(words[0]);
        }
    }

    /** Fills pages with equal strings, and returns one of the last. */
    private static String copies(String text, int thousands) {
        char[] chars = text.toCharArray();
        String[] latest = new String[16];
        for (int i = 0; i < thousands * 1000; i++) {
            latest[i % latest.length] = new String(chars);
        }
        return latest[0];
    }

    interface Task {
        void run() throws Exception;
    }

    private static int number(String[] words, int index) {
        return index < words.length ? Integer.parseInt(words[index]) : 0;
    }

    private static String[] tail(String[] words, int from) {
        return java.util.Arrays.copyOfRange(words, from, words.length);
    }

    /** name:count[:milliseconds between] */
    private static void repeat(String[] words, Task task) throws Exception {
        int count = number(words, 1);
        int gap = number(words, 2);
        for (int i = 0; i < count; i++) {
            task.run();
            if (gap > 0) {
                Thread.sleep(gap);
            }
        }
    }

    private static void time(String[] words) throws Exception {
        long start = System.nanoTime();
        run(words);
        System.out.println(System.nanoTime() - start);
    }

    /** Only the main thread answers. */
    private static void print(long result) {
        if (Thread.currentThread().getName().equals("main")) {
            System.out.println(result);
        }
    }

    private static void diagnose(String command, String[] arguments) throws Exception {
        ManagementFactory.getPlatformMBeanServer().invoke(
                new javax.management.ObjectName("com.sun.management:type=DiagnosticCommand"),
                command, new Object[] {arguments}, new String[] {String[].class.getName()});
    }

    /** Runs the task again and again on a thread of that name, until "stop". */
    private static void start(String name, Task task) {
        once(name, () -> {
            while (!stopping) {
                task.run();
            }
        });
    }

    private static void once(String name, Task task) {
        Thread thread = new Thread(() -> {
            try {
                task.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.setDaemon(true);
        latest = thread;
        thread.start();
    }

    /** Threads that wake in any pause that lasts longer than their nap. */
    private static void startNappers(int count, int milliseconds) {
        for (int i = 0; i < count; i++) {
            start("napper-" + i, () -> Thread.sleep(milliseconds));
        }
    }

    /** A busy thread that lives for two milliseconds. */
    private static void relay(String name) throws InterruptedException {
        Thread thread = new Thread(() -> {
            for (long end = System.nanoTime() + 2000000; System.nanoTime() < end; ) {
                sink = null;
            }
        }, name);
        thread.start();
        thread.join();
    }

    private static void startIdleThreads(int count) {
        for (int i = 0; i < count; i++) {
            start("idle-" + i, () -> Thread.sleep(Long.MAX_VALUE));
        }
    }

    private static void keepAlive(int thousands) {
        live = new byte[thousands * 1000][];
        for (int i = 0; i < live.length; i++) {
            live[i] = new byte[100];
        }
    }

    /** Allocates this many megabytes, of which one object in sixteen replaces a live one. */
    private static void churn(int megabytes) {
        byte[][] kept = live;
        int next = 0;
        for (long i = megabytes * 8192L; i > 0; i--) {
            byte[] bytes = new byte[112];
            if (i % 16 == 0) {
                kept[next] = bytes;
                next = (next + 1) % kept.length;
            } else {
                sink = bytes;
            }
        }
    }

    private static void hoard(int megabytes, int kilobytesEach) {
        for (int i = 0; i < megabytes * 1024 / kilobytesEach; i++) {
            HOARD.add(new byte[kilobytesEach * 1024]);
        }
    }
}
