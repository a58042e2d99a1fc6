class Main {
    public static void main(String[] arguments) {
        int percent = Integer.parseInt(arguments[0]);
        int got = Shop.checkout(300, percent, Integer.parseInt(arguments[1]));
        System.exit(Math.min(1, Math.abs(got - (305 - 3 * percent))));
    }
}
