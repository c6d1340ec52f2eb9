// One dead node in the old generation keeps a long linked chain alive. It cannot be copied in
// parallel, so half the workers' time is termination.
public class DeadChain {
    static class Node { Node next; }
    static volatile Object sink;
    static Node tail = new Node();

    public static void main(String[] args) throws Exception {
        System.gc();
        Incident.ready();
        for (int i = 0; i < 12_000_000; i++) {
            Node last = tail;
            tail = last.next = new Node();
            if (Incident.FIXED) last.next = null;
            sink = new byte[100];
        }
    }
}
