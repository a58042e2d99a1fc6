/** javac copies a finally block for each way out of its try. */
public class Cleanup {
    static int total;

    static void work(int number) {
        try {
            if (number == 1) return;
            if (number == 2) throw new IllegalStateException();
        } finally {
            int twice = number * 2; // @first
            total = twice + total; // @second
        }
    }

    public static void main(String[] args) {
        for (int number = 0; number < 3; number++) {
            try {
                work(number);
            } catch (IllegalStateException expected) {
                System.out.println(total);
            }
        }
    }
}
