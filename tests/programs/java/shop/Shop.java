package shop;

import java.util.List;

/** Code in every kind of class that a file can hold. */
public class Shop {
    int stock;

    Shop(int stock) {
        this.stock = stock;
    }

    class Shelf {
        int share(int parts) {
            // @comment
            return stock / parts; // @inner
        }
    }

    static int helper(int count) {
        return count + 1;
    }

    static int helper(String name) {
        return name.length();
    }

    static int gcd(int a, int b) {
        while (b != 0) {
            int rest = a % b;
            a = b;
            b = rest;
        }
        return a;
    }

    static int fib(int n) {
        if (n < 2) return n;
        return fib(n - 1) + fib(n - 2);
    }

    void sell(int count) {
        stock -= count; // @write
    }

    public static void main(String[] args) {
        Shop shop = new Shop(12);
        Shop other = new Shop(5);
        int bonus = shop.new Shelf().share(4); // @share
        List.of(1, 2).forEach(item -> { // @each
            System.out.println(item + bonus); // @lambda
        });
        new Runnable() {
            @Override
            public void run() {
                System.out.println(bonus); // @anonymous
            }
        }.run();
        int sum = Math.addExact( // @wrapped
                helper(1),
                helper("four"));
        other.sell(1);
        shop.sell(0);
        shop.sell(2);
        System.out.println(Till.total(sum) + " " + gcd(1071, 462) + " " + gcd(4, 2) + " " + fib(22));
        System.out.println(System.getProperty("greeting") + " " + List.of(args));
    }
}
