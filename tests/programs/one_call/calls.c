#include <stdio.h>
#include <stdlib.h>

int balance = 100;

int discount(int price, int percent) {
    int cut = price * percent / 100; // cut
    if (percent > 50) { // branch
        cut = price;
    }
    int result = price - cut; // result
    return result;
}

int total(int count) {
    int acc = 0;
    for (int i = 0; i < count; i++) {
        acc += i; // add
    }
    return acc;
}

int fact(int n) {
    if (n <= 1) return 1;
    int rest = fact(n - 1);
    return n * rest;
}

int spend(int amount) {
    if (amount == 3) {
        balance = balance - 30; // write
    }
    return amount;
}

int main(int argc, char **argv) {
    int price = discount(200, atoi(argv[argc - 1]));
    int acc = total(60);
    int product = fact(4);
    for (int amount = 0; amount < 5; amount++) {
        spend(amount); // spend
    }
    printf("%d %d %d %d\n", price, acc, product, balance);
    return 0;
}
