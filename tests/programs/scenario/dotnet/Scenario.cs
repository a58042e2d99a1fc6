struct Point {
    public int x, y;
}

static class Scenario {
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
        Console.WriteLine($"total={last}");
    }

    static void values() {
        int count = 42;
        double ratio = 2.5;
        string name = "héllo";
        int[] numbers = { 10, 20, 30 };
        Point point = new Point { x = 31, y = 47 };
        if (count < 0) { // @values
            Console.WriteLine($"{ratio} {name} {numbers[0]} {point.x}"); // @dead
        }
        Console.WriteLine($"count={count}");
    }

    static void crash(int code) {
        throw new InvalidOperationException($"bad code {code}"); // @crash
    }

    static void spin() {
        int ticks = 0;
        Console.WriteLine($"pid={Environment.ProcessId}");
        while (ticks < 60000) {
            ticks += 1; // @tick
            Thread.Sleep(10);
        }
    }

    static int Main(string[] args) {
        switch (args[0]) {
            case "squares": squares(int.Parse(args[1])); break;
            case "values": values(); break;
            case "crash": crash(13); break;
            case "spin": spin(); break;
            case "greet": Console.WriteLine($"hello {Console.ReadLine()}"); break;
            case "output":
                Console.Write("one\nhéllo 世界\nno newline");
                Console.Error.WriteLine("two");
                break;
            default: return 7;
        }
        return 0;
    }
}
