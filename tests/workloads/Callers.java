import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.util.StringJoiner;
import java.util.function.IntConsumer;

/** Causes a pause from deep in a program, and returns the stack that a Throwable saw there. */
final class Callers {
    private static final int WARM_UP = Integer.getInteger("warmUp", 20000);
    private static volatile String deed;
    private static volatile String trace;
    private static volatile long result;

    private Callers() {}

    /** `route` is "direct", "reflection" or "virtual". Calls that do nothing come first, for the JIT. */
    static String call(String what, String route, int depth) throws Exception {
        deed = "nothing";
        for (int i = 0; i < WARM_UP; i++) {
            enter(1);
        }
        deed = what;
        if (route.equals("virtual")) {
            Runnable task = () -> enter(depth);
            ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
        } else if (route.equals("reflection")) {
            Method enter = Callers.class.getDeclaredMethod("enter", int.class);
            enter.invoke(null, depth);
        } else {
            enter(depth);
        }
        return trace;
    }

    static void enter(int depth) {
        IntConsumer step = levels -> descend(levels);
        step.accept(depth);
    }

    private static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
        } else {
            weiterführen𝒳();
        }
    }

    private static void weiterführen𝒳() {
        act();
    }

    /** The same code runs while warming up, so that the last call finds it compiled. */
    private static void act() {
        perform(deed);
        note(new Throwable());
    }

    private static void perform(String what) {
        if (what.equals("gc")) {
            System.gc();
        } else if (what.equals("dump")) {
            ManagementFactory.getThreadMXBean().dumpAllThreads(true, true);
        } else {
            result = spin(what.equals("spin") ? 200000000 : 10);
        }
    }

    private static long spin(int rounds) {
        long sum = result;
        for (int i = 0; i < rounds; i++) {
            sum = sum * 31 + (sum >>> 7) + i;
        }
        return sum;
    }

    private static void note(Throwable place) {
        if (!deed.equals("nothing")) {
            StringJoiner frames = new StringJoiner(" ");
            for (StackTraceElement frame : place.getStackTrace()) {
                frames.add(frame.getClassName() + "." + frame.getMethodName());
            }
            trace = frames.toString();
        }
    }
}
