import java.util.concurrent.Phaser;

public class Monitors {
    static final Object ACCOUNTS = new Object(), AUDIT = new Object();
    static final Phaser BOTH = new Phaser(2);

    static void take(Object first, Object second) {
        synchronized (first) {
            BOTH.arriveAndAwaitAdvance();
            System.out.println("stuck");
            synchronized (second) {
                System.out.println("never");
            }
        }
    }

    public static void main(String[] args) {
        new Thread(() -> take(ACCOUNTS, AUDIT), "transfer").start();
        new Thread(() -> take(AUDIT, ACCOUNTS), "report").start();
    }
}
