// The process was held up outside any safepoint. With no argument, send it SIGSTOP and,
// a second later, SIGCONT. With "busy", put it in a cgroup with a CPU quota.
public class NoGcPause {
    static volatile long spins;

    public static void main(String[] args) throws Exception {
        Incident.ready();
        if (args.length > 0) {
            Thread busy = new Thread(() -> { for (;;) spins++; }, "busy");
            busy.setDaemon(true);
            busy.start();
        }
        for (long end = System.nanoTime() + 3_000_000_000L, before; (before = System.nanoTime()) < end; ) {
            Thread.sleep(20);
            long late = (System.nanoTime() - before) / 1_000_000 - 20;
            if (late > 300) System.out.println("app: woke late by ms: ".concat(Long.toString(late)));
        }
    }
}
