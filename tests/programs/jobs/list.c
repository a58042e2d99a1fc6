#include <stddef.h>

struct node { int value; struct node *next; };

static int sum(struct node *at, int count) {
    int total = 0;
    for (int i = 0; i <= count; i++, at = at->next)
        total += at->value;
    return total;
}

int main(void) {
    struct node last = {2, NULL}, first = {1, &last};
    return sum(&first, 2);
}
