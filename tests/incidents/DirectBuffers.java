// Direct buffers are not reused, so the JDK calls System.gc() each time that they reach their limit.
import java.nio.ByteBuffer;

public class DirectBuffers {
    public static void main(String[] args) throws Exception {
        Object[] kept = Incident.smallObjects(2_000_000);
        Incident.ready();
        for (int i = 0; i < 200; i++) Incident.sink = ByteBuffer.allocateDirect(1 << 20);
        Incident.sink = kept;
    }
}
