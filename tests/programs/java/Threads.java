import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/** Threads that race, deadlock or keep going, as the argument says. */
public class Threads {
    static volatile boolean asked;
    static volatile boolean done;

    static void work(int id) {
        System.out.println("worker " + id); // @work
    }

    static void cross(Object first, Object second, CountDownLatch both) {
        synchronized (first) {
            both.countDown();
            while (both.getCount() > 0) Thread.onSpinWait();
            synchronized (second) { // @stuck
                System.out.println("unreachable");
            }
        }
    }

    static void deadlock() throws InterruptedException {
        Object a = new Object();
        Object b = new Object();
        CountDownLatch both = new CountDownLatch(2);
        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        Thread[] threads = {
            new Thread(() -> cross(a, b, both), "left"),
            new Thread(() -> cross(b, a, both), "right"),
            new Thread(() -> lock.lock(), "locker"),
        };
        for (Thread thread : threads) thread.start();
        while (threads[0].getState() != Thread.State.BLOCKED || threads[1].getState() != Thread.State.BLOCKED
                || !lock.hasQueuedThreads()) {
            Thread.sleep(5);
        }
        System.out.println("deadlocked");
        threads[0].join();
    }

    static void answer() {
        try {
            while (!asked) Thread.sleep(5);
        } catch (InterruptedException interrupted) {
            return;
        }
        System.out.println("answered");
    }

    public static void main(String[] args) throws InterruptedException {
        switch (args[0]) {
            case "race" -> {
                for (int i = 0; i < 4; i++) {
                    int id = i;
                    new Thread(() -> work(id)).start();
                }
            }
            case "deadlock" -> deadlock();
            case "beside" -> {
                new Thread(Threads::answer).start();
                System.out.println("main"); // @beside
            }
            case "nap" -> {
                long naps = 0; // @nap
                while (true) {
                    TimeUnit.MILLISECONDS.sleep(300);
                    naps++; // @woken
                }
            }
            default -> {
                for (int tick = 0; !done; tick++) {
                    Thread.sleep(10); // @tick
                }
                System.out.println("finished");
            }
        }
    }
}
