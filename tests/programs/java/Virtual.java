import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** A virtual thread that waits for ever. It needs Java 21. */
public class Virtual {
    public static void main(String[] arguments) throws Exception {
        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        Thread.ofVirtual().name("done").start(() -> {}).join();
        Thread waiter = Thread.ofVirtual().name("waiter").start(() -> {
            lock.lock(); // @waits
        });
        while (LockSupport.getBlocker(waiter) == null || waiter.getState() != Thread.State.WAITING) Thread.sleep(1);
        waiter.join(); // @joins
    }
}
