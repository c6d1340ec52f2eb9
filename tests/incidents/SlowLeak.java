// Each request leaves a little behind, until the JVM dies of an OutOfMemoryError.
import java.util.LinkedList;

public class SlowLeak {
    public static void main(String[] args) {
        LinkedList<Object> sessions = new LinkedList<>();
        for (int request = 0; request < 8000; request++) {
            for (int i = 0; i < 40; i++) Incident.sink = new byte[1000];
            sessions.add(Incident.smallObjects(400));
            if (Incident.FIXED && sessions.size() > 100) sessions.remove();
        }
    }
}
