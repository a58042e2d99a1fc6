#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct Point {
    int x, y;
};

int add(int a, int b) { // @head
    int result = a + b; // @add
    return result; // @return
}

void squares(int passes) {
    int total = 0;
    int last = 0;
    for (int i = 0; i < passes; i++) {
        int square = i * i % 1000; // @square
        total = add(total, square); // @call
        last = total; // @after
    }
    printf("total=%d\n", last);
}

void values(void) {
    int count = 42;
    double ratio = 2.5;
    const char *name = "héllo";
    int numbers[] = {10, 20, 30};
    struct Point point = {31, 47};
    if (count < 0) { // @values
        printf("%f %s %d %d\n", ratio, name, numbers[0], point.x); // @dead
    }
    printf("count=%d\n", count);
}

void crash(int code) {
    int *nowhere = NULL;
    *nowhere = code; // @crash
}

void spin(void) {
    int ticks = 0;
    printf("pid=%d\n", getpid());
    fflush(stdout);
    while (ticks < 60000) {
        ticks += 1; // @tick
        usleep(10000);
    }
}

int main(int argc, char **argv) {
    char line[64];
    if (argc > 2 && !strcmp(argv[1], "squares")) {
        squares(atoi(argv[2]));
    } else if (!strcmp(argv[1], "values")) {
        values();
    } else if (!strcmp(argv[1], "crash")) {
        crash(13);
    } else if (!strcmp(argv[1], "spin")) {
        spin();
    } else if (!strcmp(argv[1], "greet")) {
        printf("hello %s", fgets(line, sizeof line, stdin));
    } else if (!strcmp(argv[1], "output")) {
        fputs("one\nhéllo 世界\nno newline", stdout);
        fputs("two\n", stderr);
    } else {
        return 7;
    }
    return 0;
}
