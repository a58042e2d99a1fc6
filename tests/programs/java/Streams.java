import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntBinaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** What lambdas in expressions work on. */
public class Streams {
    private record Item(String name, int price) {}

    private int total;

    private boolean isDear(Item item) {
        return item.price > 10;
    }

    private static String kind(Object any) {
        return "object";
    }

    private static String kind(String text) {
        return "text";
    }

    private void look(int limit) {
        List<Integer> xs = new ArrayList<>(List.of(1, 2, 3, 1000));
        List<Item> items = List.of(new Item("tea", 5), new Item("jam", 20), new Item("ham", 20));
        IntBinaryOperator op = Integer::sum;
        Object hidden = "text";
        System.out.println(op.applyAsInt(xs.size(), items.size() + limit) + " " + total); // @look
    }

    public static void main(String[] args) {
        new Streams().look(2);
    }
}
