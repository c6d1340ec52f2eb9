// Objects with finalize() make the young pauses long: 400,000 FinalReferences are copied and
// processed in each.
public class Finalizers {
    static volatile int closed;
    static volatile Object sink;

    static class Handle {
        @Override protected void finalize() { closed++; }
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 6; round++) {
            for (int i = 0; i < 400_000; i++) sink = Incident.FIXED ? new Object() : new Handle();
            for (int i = 0; i < 130_000; i++) sink = new byte[1000];
            Thread.sleep(300);
        }
    }
}
