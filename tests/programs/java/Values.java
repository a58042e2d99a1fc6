import static java.lang.Math.max;

import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;

/** Values of many kinds, all in scope on one line. */
public class Values {
    static int calls = 3;

    record Point(int x, int y) {}

    enum Colour { RED, GREEN }

    static class Node {
        int id;
        Node next;

        Node(int id) {
            this.id = id;
        }

        @Override
        public String toString() {
            calls++;
            return "node " + id;
        }
    }

    static String kind(int value) { return "int"; }
    static String kind(long value) { return "long"; }
    static String kind(Integer value) { return "Integer"; }
    static String kind(Object value) { return "Object"; }
    static String kind(String value) { return "String"; }
    static String kind(int first, int... rest) { return "varargs " + rest.length; }

    static int forever() {
        while (calls > 0) Thread.onSpinWait();
        return 0;
    }

    public static void main(String[] args) {
        int n = 7;
        long big = Long.MAX_VALUE;
        byte small = 127;
        char letter = 'é';
        Integer boxed = 1000;
        String text = "héllo\n";
        String copy = new String("abc");
        Object hidden = "a string";
        Node none = null;
        int[] numbers = {1, 2, 3};
        int[] many = new int[1_000_000];
        Arrays.setAll(many, i -> i);
        Point point = new Point(1, 2);
        Colour colour = Colour.GREEN;
        Node ring = new Node(1);
        ring.next = ring;
        List<String> list = new ArrayList<>(List.of("a", "b"));
        List<Integer> linked = new LinkedList<>(List.of(5, 6, 0));
        Map<String, List<Integer>> map = new HashMap<>(Map.of("k", List.of(1)));
        Map<Integer, String> tree = new TreeMap<>(Map.of(3, "c", 1, "a", 2, "b"));
        Map<String, Point> concurrent = new ConcurrentHashMap<>(Map.of("p", point));
        Set<String> set = new LinkedHashSet<>(List.of("z", "y"));
        Deque<Integer> deque = new ArrayDeque<>(List.of(2, 3));
        deque.addFirst(1);
        Optional<String> maybe = Optional.of("x");
        StringBuilder builder = new StringBuilder("日本");
        BigDecimal price = new BigDecimal("19.90");
        LocalDate day = LocalDate.of(2024, 2, 29);
        System.out.println(n + " " + text.trim() + " " + numbers[1] + " " + max(boxed, 0)); // @here
    }
}
