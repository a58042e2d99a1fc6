import java.util.List;

class Endings {
    Endings() {
        this(7);
    }

    Endings(int size) {}

    static void tidy() {}

    static int fails(int n) {
        if (n > 0) return fails(n - 1);
        throw new IllegalStateException("bad");
    }

    static int passesOn() {
        try {
            return fails(1);
        } finally {
            tidy();
        }
    }

    static int catches(int n) {
        if (n == 0) return passesOn();
        try {
            return catches(n - 1);
        } catch (IllegalStateException caught) {
            return -1;
        }
    }

    static int halve(int n) {
        while (n > 10) n /= 2;
        return n;
    }

    static String halve(String text) {
        return List.of(text).stream().map(it -> it.substring(halve(16) / 4)).findFirst().get();
    }

    static int down(int n) {
        return down(n + 1);
    }

    static int last(int n) {
        return halve(n);
    }

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "endings" -> {
                new Endings();
                catches(1);
                halve("abcd");
                halve(100);
            }
            case "overflow" -> {
                try {
                    down(0);
                } catch (StackOverflowError caught) {
                    tidy();
                }
            }
            case "many" -> {
                for (int i = 0; i < 10_000_000; i++) tidy();
                last(100);
            }
            case "parent" -> {
                String path = System.getProperty("java.class.path");
                System.exit(new ProcessBuilder("java", "-cp", path, "Endings", arguments[1]).start().waitFor());
            }
            default -> Runtime.getRuntime().halt(Math.min(0, new Parcel(1).price(arguments[0])));
        }
    }
}
