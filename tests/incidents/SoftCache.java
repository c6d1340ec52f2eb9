// A cache of soft references has no bound, so it fills the heap until the JVM must clear it.
import java.lang.ref.SoftReference;

public class SoftCache {
    public static void main(String[] args) {
        Object[] cache = new Object[100_000];
        for (int i = 0; i < cache.length; i++) cache[i] = new SoftReference<>(Incident.smallObjects(200));
    }
}
