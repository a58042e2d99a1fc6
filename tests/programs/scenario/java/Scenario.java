import java.nio.charset.StandardCharsets;
import java.util.Scanner;

public class Scenario {
    static class Point {
        int x;
        int y;

        Point(int x, int y) {
            this.x = x;
            this.y = y;
        }
    }

    static int add(int a, int b) { // @head
        int result = a + b; // @add
        return result; // @return
    }

    static void squares(int passes) {
        int total = 0;
        int last = 0;
        for (int i = 0; i < passes; i++) {
            int square = i * i % 1000; // @square
            total = add(total, square); // @call
            last = total; // @after
        }
        System.out.println("total=" + last);
    }

    static void values() {
        int count = 42;
        double ratio = 2.5;
        String name = "héllo";
        int[] numbers = {10, 20, 30};
        Point point = new Point(31, 47);
        if (count < 0) { // @values
            System.out.println(ratio + name + numbers[0] + point.x); // @dead
        }
        System.out.println("count=" + count);
    }

    static void crash(int code) {
        throw new IllegalStateException("bad code " + code); // @crash
    }

    static void spin() throws InterruptedException {
        int ticks = 0;
        System.out.println("pid=" + ProcessHandle.current().pid());
        while (ticks < 60000) {
            ticks += 1; // @tick
            Thread.sleep(10);
        }
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "squares" -> squares(Integer.parseInt(args[1]));
            case "values" -> values();
            case "crash" -> crash(13);
            case "spin" -> spin();
            case "greet" -> System.out.println("hello " + new Scanner(System.in).nextLine());
            case "output" -> {
                System.out.write("one\nhéllo 世界\nno newline".getBytes(StandardCharsets.UTF_8));
                System.out.flush();
                System.err.println("two");
            }
            default -> System.exit(7);
        }
    }
}
