// A call site is pointed elsewhere again and again, and each time compiled code is thrown away.
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;

public class CallSites {
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    static final MethodHandle CALL = SITE.dynamicInvoker();
    static volatile int sum;

    static void call() throws Throwable { sum += (int) CALL.invokeExact(); }

    public static void main(String[] args) throws Throwable {
        Incident.parkThreads(600, 200);
        Incident.ready();
        for (int i = 0; i < 160; i++) {
            for (int j = 0; j < 12_000; j++) call();
            if (!Incident.FIXED || i % 8 == 0) SITE.setTarget(MethodHandles.constant(int.class, i));
        }
    }
}
