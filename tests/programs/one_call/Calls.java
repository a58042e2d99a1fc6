public class Calls {
    static int balance = 100;

    static int discount(int price, int percent) {
        int cut = price * percent / 100; // cut
        if (percent > 50) { // branch
            cut = price;
        }
        int result = price - cut; // result
        return result;
    }

    static int total(int count) {
        int acc = 0;
        for (int i = 0; i < count; i++) {
            acc += i; // add
        }
        return acc;
    }

    static int fact(int n) {
        if (n <= 1) return 1;
        int rest = fact(n - 1);
        return n * rest;
    }

    static int spend(int amount) {
        if (amount == 3) {
            balance = balance - 30; // write
        }
        return amount;
    }

    public static void main(String[] args) {
        int price = discount(200, Integer.parseInt(args[0]));
        int acc = total(60);
        int product = fact(4);
        for (int amount = 0; amount < 5; amount++) {
            spend(amount); // spend
        }
        System.out.println(price + " " + acc + " " + product + " " + balance);
    }
}
