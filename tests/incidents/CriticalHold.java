// "compressor" sits in a JNI critical section (Deflater), so no collection can start, and
// the allocating thread waits for it outside any safepoint.
import java.util.Random;
import java.util.zip.Deflater;

public class CriticalHold {
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        byte[] in = new byte[24 << 20], out = new byte[25 << 20];
        new Random(1).nextBytes(in);
        Thread compressor = new Thread(() -> {
            for (int i = 0; i < 3; i++) {
                Deflater d = new Deflater(9);
                int piece = Incident.FIXED ? 1 << 14 : in.length;
                for (int at = 0; at < in.length; at += piece) {
                    d.setInput(in, at, piece);
                    d.deflate(out);
                }
                d.end();
            }
        }, "compressor");
        compressor.start();
        long lost = 0;
        while (compressor.isAlive()) {
            long before = System.nanoTime();
            for (int i = 0; i < 100; i++) sink = new byte[1000];
            long ms = (System.nanoTime() - before) / 1_000_000;
            if (ms > 100) { lost += ms; System.out.println("app: allocation waited ms: " + ms); }
        }
        System.out.println("app: total ms: " + lost);
    }
}
