#include <stdio.h>

long cell = 42;

__attribute__((noinline)) void show(long *pointer, long address) {
    printf("%ld %ld\n", *pointer, address);
}

__attribute__((noinline)) int total(int count) {
    int sum = 0;
    for (int i = 0; i < count; i++) {
        sum += i * 3;
        printf("%d\n", sum); // @sum
    }
    return sum;
}

int main(int argc, char **argv) {
    printf("%ld\n", (long)&cell);
    fflush(stdout);
    show(&cell, (long)&cell);
    return total(argc + 2) != 9;
}
