import java.util.function.IntUnaryOperator;

public class Oracle {
static class Node {
    int value;
    Node next;
}

static void show(String label, int level, int[] numbers, int[] xs, Node tree) {
    StringBuilder line = new StringBuilder(label).append(' ').append(level);
    for (int number : numbers) line.append(' ').append(number);
    for (int item : xs) line.append(' ').append(item);
    for (; tree != null; tree = tree.next) line.append(' ').append(tree.value);
    System.out.println(line);
}

FUNCTIONS

public static void main(String[] words) {
    int n = Integer.parseInt(words[0]), hidden = Integer.parseInt(words[1]);
    int[] xs = new int[300];
    for (int index = 0; index < 300; index++) xs[index] = index == 200 ? hidden : index % 97;
    Node tree = null;
    for (int depth = 6; depth >= 0; depth--) {
        Node above = new Node();
        above.value = depth == 5 ? hidden : depth;
        above.next = tree;
        tree = above;
    }
    for (int turn = 0; turn < 2; turn++) {
        try {
            System.out.println(drive((n + turn * 31) % 97, 7, xs, treeLEVEL));
        } catch (IllegalStateException error) {
            System.out.println("failed");
        }
    }
}
}
