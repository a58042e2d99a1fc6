#include <stdio.h>
#include <stdlib.h>

struct Node {
    int value;
    struct Node *next;
};

void show(const char *label, int level, int *numbers, int count, int (*xs)[300], struct Node *tree) {
    printf("%s %d", label, level);
    for (int index = 0; index < count; index++) printf(" %d", numbers[index]);
    for (int index = 0; index < 300; index++) printf(" %d", (*xs)[index]);
    for (; tree; tree = tree->next) printf(" %d", tree->value);
    puts("");
}

FUNCTIONS

int main(int count, char **words) {
    int n = atoi(words[1]), hidden = atoi(words[2]);
    int xs[300];
    for (int index = 0; index < 300; index++) xs[index] = index == 200 ? hidden : index % 97;
    struct Node tree[7];
    for (int depth = 0; depth < 7; depth++) {
        tree[depth] = (struct Node){depth == 5 ? hidden : depth, depth < 6 ? &tree[depth + 1] : NULL};
    }
    for (int turn = 0; turn < 2; turn++) {
        printf("%d\n", drive((n + turn * 31) % 97, 7, &xs, treeLEVEL));
    }
}
