package shop;

// @outside
class Till {
    static int total(int sum) {
        return sum * 10; // @total
    }
}
