// A thread keeps asking for a costly operation, which the argument names.
import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

public class Dumps {
    static void ask(String kind) throws Exception {
        if (kind.equals("threads")) {
            Incident.sink = Thread.getAllStackTraces();
        } else if (kind.equals("loaders")) {
            Incident.diagnose("vmClassloaderStats");
        } else {
            ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap("heap.hprof", true);
            new File("heap.hprof").delete();
        }
    }

    public static void main(String[] args) throws Exception {
        List<Object> kept = new ArrayList<>();
        byte[] script = Incident.bytesOf(Script.class);
        if (args[0].equals("threads")) Incident.parkThreads(400, 100);
        else if (args[0].equals("heap")) kept.add(Incident.smallObjects(1_000_000));
        else while (kept.size() < 8000) kept.add(Incident.instanceOfCopy(script));
        Thread.currentThread().setName("monitor");
        // The first one also faults in its buffers, which no advice can spare it.
        if (!args[0].equals("loaders")) ask(args[0]);
        Incident.ready();
        for (int i = 0; i < (args[0].equals("heap") ? 4 : 24); i++) {
            if (!Incident.FIXED || i % 4 == 0) ask(args[0]);
            Thread.sleep(10);
        }
        Incident.sink = kept;
    }
}
