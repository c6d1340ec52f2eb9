// RMI's timer calls System.gc(). Raise sun.rmi.dgc.server.gcInterval.
import java.net.*;
import java.rmi.Remote;
import java.rmi.server.UnicastRemoteObject;

public class RmiTimer implements Remote {
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        Object[] kept = new Object[3_000_000];
        for (int i = 0; i < kept.length; i++) kept[i] = new int[2];
        RmiTimer exported = new RmiTimer();
        UnicastRemoteObject.exportObject(exported, 0, null, port -> new ServerSocket(port, 1, InetAddress.getLoopbackAddress()));
        Thread.sleep(3500);
        UnicastRemoteObject.unexportObject(exported, true);
        sink = kept;
    }
}
