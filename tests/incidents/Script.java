// Stands for generated code: once compiled, it is large and refers to objects of its own.
public class Script implements Runnable {
    static final Object A = new Object(), B = new Object(), C = new Object(), D = new Object();
    static volatile Object out;

    static void few() { out = A; out = B; out = C; out = D; }

    static void some() { few(); few(); few(); few(); }

    @Override public void run() {
        some(); some(); some(); some(); some(); some(); some(); some();
        some(); some(); some(); some(); some(); some(); some(); some();
    }
}
