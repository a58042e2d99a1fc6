#include <assert.h>
#include <stdlib.h>

int checkout(int price, int percent, int weight);

static void big_discount(void) {
    int small = checkout(100, 10, 1);
    int got = checkout(300, 25, 1);
    assert(small == 95 && got == 230);  // @assert
}

// With a price, a percentage and a result, it checks those.
int main(int argc, char **argv) {
    if (argc == 1) {
        big_discount();
        return 0;
    }
    return checkout(atoi(argv[1]), atoi(argv[2]), 1) != atoi(argv[3]);
}
