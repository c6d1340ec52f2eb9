// Each request is noted in a weak reference, so young collections copy and clear a great many.
import java.lang.ref.WeakReference;

public class WeakKeys {
    public static void main(String[] args) throws Exception {
        Object[] notes = new Object[600_000];
        System.gc();
        for (int round = 0; round < 12; round++) {
            int count = Incident.FIXED ? notes.length / 10 : notes.length;
            for (int i = 0; i < count; i++) notes[i] = new WeakReference<>(new Object());
            Incident.allocate(100);
            Thread.sleep(50);
        }
    }
}
