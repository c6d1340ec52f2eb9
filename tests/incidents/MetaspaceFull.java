// The full collections are for Metadata GC Threshold, not for the heap.
// Class loaders pile up; find the leak or raise -XX:MetaspaceSize.
import java.lang.reflect.Proxy;
import java.util.*;

public class MetaspaceFull {
    public static void main(String[] args) throws Exception {
        List<Object> kept = new ArrayList<>();
        for (int i = 0; i < 4_000_000; i++) kept.add(new int[2]);
        System.gc();
        Incident.ready();
        for (int i = 0; i < 2600; i++)
            kept.add(Proxy.newProxyInstance(new ClassLoader() {}, new Class<?>[] {List.class}, (p, m, a) -> null));
    }
}
