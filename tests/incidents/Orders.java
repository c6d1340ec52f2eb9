// A healthy service: a modest live set, and requests whose objects die young.
import java.util.HashMap;
import java.util.Map;

public class Orders {
    public static void main(String[] args) throws Exception {
        Map<Integer, String> recent = new HashMap<>();
        Incident.ready();
        for (int request = 0; request < Integer.getInteger("requests", 1500); request++) {
            StringBuilder page = new StringBuilder();
            for (int line = 0; line < 2000; line++) page.append("item " + (request + line) + "\n");
            recent.put(request % 200, page.toString());
            Thread.sleep(1);
        }
    }
}
