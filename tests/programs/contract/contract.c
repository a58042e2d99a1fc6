#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct Node {
    int value;
    struct Node *next;
};

int add(int a, int b) { // @head result
    int result = a + b;
    return result;
}

void rules(void) {
    int total = 0;
    for (int i = 0; i < 9; i++) {
        double flag = i == 5 ? 0.5 : -0.0;
        total = add(total, i); // @shared
    }
    if (total < 0) {
        puts("negative"); // @dead
    }
    printf("total=%d\n", total);
}

int values(int count) {
    char *text = calloc(20006, 1);
    memset(text, 'x', 20005);
    memcpy(text, "q\"\nééééé", 13);
    int numbers[1000];
    for (int key = 0; key < 1000; key++) {
        numbers[key] = 1000 + key;
    }
    struct Node ring = {7, &ring};
    char *texts[1] = {text};
    int result = count + 1000; // @values
    return result;
}

void spin(int limit) {
    int ticks = 0;
    while (ticks < limit) {
        ticks += 1; // @tick
        usleep(10000);
    }
}

int main(int count, char **words) {
    if (strcmp(words[1], "rules") == 0) {
        rules();
    } else {
        int limit = values(59000);
        spin(limit);
    }
}
