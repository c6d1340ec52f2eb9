// Arrays just over half a region each take a whole one, so half the heap is waste, and
// G1 Humongous Allocation forces full collections. -XX:G1HeapRegionSize=4m ends most.
public class Humongous {
    public static void main(String[] args) {
        Object[] small = new Object[500_000];
        for (int i = 0; i < small.length; i++) small[i] = new int[2];
        Object[][] values = new Object[225][];
        for (int i = 0; i < 800; i++) values[i % values.length] = new Object[132_000];
        System.out.println(small.length);
    }
}
