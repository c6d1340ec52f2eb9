// To-space exhausted. A burst of survivors finds no free regions, and evacuation fails.
public class ToSpace {
    static volatile Object sink;

    public static void main(String[] args) {
        byte[][] base = new byte[150_000][];
        for (int i = 0; i < base.length; i++) base[i] = new byte[1000];
        for (int round = 0; round < 3; round++) {
            for (int i = 0; i < 800_000; i++) sink = new byte[1000];
            Object[][] burst = new Object[5000][];
            for (int i = 0; i < burst.length; i++) {
                burst[i] = new Object[1000];
                for (int j = 0; j < 1000; j++) burst[i][j] = new int[2];
            }
            for (int i = 0; i < 200_000; i++) sink = new byte[1000];
            sink = burst;
        }
        sink = base;
    }
}
