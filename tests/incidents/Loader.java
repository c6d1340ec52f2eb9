// Loads data that it keeps, so each young collection copies into memory that was never touched.
import java.util.ArrayList;
import java.util.List;

public class Loader {
    public static void main(String[] args) throws Exception {
        List<byte[]> data = new ArrayList<>();
        Incident.ready();
        for (int i = 0; i < 40_000; i++) data.add(new byte[16_000]);
    }
}
