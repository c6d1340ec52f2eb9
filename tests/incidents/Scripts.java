// A script engine makes a class for each script. The argument says what becomes of them.
import java.util.ArrayList;
import java.util.List;

public class Scripts {
    static List<Runnable> make(int count, int runs) throws Exception {
        byte[] bytes = Incident.bytesOf(Script.class);
        List<Runnable> scripts = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            boolean reuses = Incident.FIXED && i >= count / 10;
            scripts.add(reuses ? scripts.get(0) : Incident.instanceOfCopy(bytes));
            for (int run = 0; run < runs; run++) scripts.get(i).run();
        }
        return scripts;
    }

    public static void main(String[] args) throws Exception {
        if (args[0].equals("kept")) { // young collections scan their compiled code
            List<Runnable> scripts = make(Integer.getInteger("scripts", 4000), 1);
            Incident.ready();
            Incident.allocate(Integer.getInteger("mb", 15_000));
            Incident.sink = scripts;
        } else if (args[0].equals("compiled")) { // they fill the code cache
            Object[] kept = Incident.smallObjects(4_000_000);
            Incident.ready();
            for (int i = 0; i < 25; i++) make(100, 1);
            Incident.sink = kept;
        } else { // they are dropped, and a cycle unloads them
            List<Runnable> scripts = make(6000, 1);
            scripts.addAll(make(60_000, 0));
            System.gc();
            Incident.ready();
            scripts.clear();
            byte[] large = new byte[100 << 20];
            Thread.sleep(300);
            Incident.sink = new byte[][] {large, new byte[20 << 20]};
            Thread.sleep(2000);
        }
    }
}
