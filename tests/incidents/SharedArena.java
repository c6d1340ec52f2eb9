// Needs source level 22 or later.
// Each close of a shared arena is a handshake with every thread.
import java.lang.foreign.Arena;

public class SharedArena {
    static volatile long work;

    public static void main(String[] args) {
        Thread searcher = new Thread(() -> { for (;;) work++; }, "searcher");
        searcher.setDaemon(true);
        searcher.start();
        for (int i = 0; i < 3000; i++) try (Arena arena = Boolean.getBoolean("fixed") ? Arena.ofConfined() : Arena.ofShared()) { arena.allocate(64); }
    }
}
