class Shop {
    record Cart(int price, int percent) {
        int total() {
            if (percent == 0) return price;
            return price - discount(price, percent);
        }
    }

    static int rate(int percent) {
        return Math.min(percent, 90); // @rate
    }

    static int discount(int price, int percent) {
        if (percent < 20) return price * rate(percent) / 100;
        return price * (rate(percent) / 100); // @bug
    }

    static int shipping(int weight) {
        if (weight < 0) throw new IllegalArgumentException("negative weight"); // @raise
        return 5;
    }

    static int checkout(int price, int percent, int weight) {
        return new Cart(price, percent).total() + shipping(weight);
    }
}
