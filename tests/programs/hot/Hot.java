import java.lang.management.ManagementFactory;

public class Hot {
    static long step(long n) {
        if (n < 0) {
            return -1; // @unreached
        }
        return n % 2 == 0 ? n / 2 : 3 * n + 1;
    }

    static int chain(long n) {
        int count = 0;
        for (; n != 1; count++) n = step(n);
        return count;
    }

    public static void main(String[] args) {
        var threads = ManagementFactory.getThreadMXBean();
        long start = threads.getCurrentThreadCpuTime();
        int longest = 0;
        for (long n = 1; n < 500000; n++) longest = Math.max(longest, chain(n));
        System.out.println("longest=" + longest + " CPU=" + (threads.getCurrentThreadCpuTime() - start) / 1e9);
    }
}
