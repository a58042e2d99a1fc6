#include <stdio.h>
#include <time.h>

static long step(long n) {
    if (n < 0) {
        return -1; // @unreached
    }
    return n % 2 == 0 ? n / 2 : 3 * n + 1;
}

static int chain(long n) {
    int count = 0;
    for (; n != 1; count++) n = step(n);
    return count;
}

int main(void) {
    clock_t start = clock();
    int longest = 0;
    for (long n = 1; n < 500000; n++) {
        int length = chain(n);
        if (length > longest) longest = length;
    }
    printf("longest=%d CPU=%f\n", longest, (double)(clock() - start) / CLOCKS_PER_SEC);
}
