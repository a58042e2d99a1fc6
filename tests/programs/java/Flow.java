import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Every way in which a call can go. */
public class Flow {
    static int parse(String text) {
        try {
            return Integer.parseInt(text);
        } catch (NumberFormatException bad) {
            return -1;
        }
    }

    static int poke(int[] xs, int at) {
        xs[0] = 7;
        return xs[at];
    }

    static int handlers(int[] xs) {
        int n = parse("x");
        try {
            n = poke(xs, 5);
        } catch (RuntimeException e) {
            return n;
        } finally {
            n = 9;
        }
        return 0;
    }

    static int fails(int[] xs) {
        int n = 1;
        return n + poke(xs, 5);
    }

    static int scopes() {
        int total = 0;
        for (int i = 0; i < 2; i++) {
            int sq = 1;
            total += sq;
            sq += 1;
        }
        if (total > 0) {
            List<Integer> joined = new ArrayList<>();
            joined.addAll(List.of(total));
        }
        return total;
    }

    static int callbacks(List<Integer> xs) {
        int[] sum = {0};
        xs.forEach(x -> {
            sum[0] += x;
        });
        // @before
        Runnable idle = new Runnable() {
            // @between
            public void run() {
                sum[0] = 0;
            }
        };
        idle.run();
        return parse("4") + parse("5");
    }

    static int factorial(int n) {
        if (n == 0) return 1;
        return n * factorial(n - 1);
    }

    static void hidden() {
        int[] xs = new int[500];
        Map<String, Object> ring = new HashMap<>();
        List<Integer> leaf = new ArrayList<>(List.of(1));
        ring.put("a", List.of(List.of(Map.of("k", leaf), ring)));
        xs[400] = -1;
        leaf.set(0, 2);
    }

    public static void main(String[] arguments) {
        System.out.println(handlers(new int[1]) + scopes() + callbacks(List.of(1, 2)) + factorial(3));
        hidden();
        fails(new int[1]);
    }
}
