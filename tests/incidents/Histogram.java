// The thread "support-bundle" asks for a class histogram, which forces a full collection.
import java.lang.management.ManagementFactory;
import javax.management.ObjectName;

public class Histogram {
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        Object[] kept = new Object[4_000_000];
        for (int i = 0; i < kept.length; i++) kept[i] = new int[2];
        Thread.currentThread().setName("support-bundle");
        for (int i = 0; i < (Incident.FIXED ? 1 : 4); i++) {
            sink = ManagementFactory.getPlatformMBeanServer().invoke(new ObjectName("com.sun.management:type=DiagnosticCommand"),
                "gcClassHistogram", new Object[] {Incident.FIXED ? new String[] {"-all"} : null}, new String[] {String[].class.getName()});
            Thread.sleep(200);
        }
        sink = kept;
    }
}
