import java.util.*;

public class Contract {
    static class Node {
        int value;
        Node next = this;

        Node(int value) {
            this.value = value;
        }
    }

    static int add(int a, int b) { // @head result
        int result = a + b;
        return result;
    }

    static void rules() {
        int total = 0;
        for (int i = 0; i < 9; i++) {
            Boolean flag = i == 5;
            total = add(total, i); // @shared
        }
        if (total < 0) {
            System.out.println("negative"); // @dead
        }
        System.out.println("total=" + total);
    }

    static int values(int count) {
        String text = "q\"\n" + "é".repeat(5) + "x".repeat(19992);
        int[] numbers = new int[1000];
        Map<Integer, Integer> table = new TreeMap<>();
        for (int key = 0; key < 1000; key++) {
            numbers[key] = 1000 + key;
            table.put(key, key + 5000);
        }
        Node ring = new Node(7);
        String[] texts = {text};
        int result = count + numbers.length; // @values
        return result;
    }

    static void spin(int limit) throws InterruptedException {
        int ticks = 0;
        while (ticks < limit) {
            ticks += 1; // @tick
            Thread.sleep(10);
        }
    }

    public static void main(String[] words) throws InterruptedException {
        if (words[0].equals("rules")) {
            rules();
        } else {
            int limit = values(59000);
            spin(limit);
        }
    }
}
