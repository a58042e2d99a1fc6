// Each way has a fault that a sanitizer finds, or fails by its exit code.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int shared;

static int stale(void) {
    int index = 1;
    int *numbers = malloc(4 * sizeof *numbers);
    free(numbers);          // @free
    return numbers[index];  // @stale
}

static int overflow(int more) {
    int big = 2147483647;
    return big + more;  // @overflow
}

static void *write_late(void *unused) {
    int late = 2;
    usleep(200000);
    shared = late;  // @race
    return unused;
}

static void race(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, write_late, NULL);
    shared = 1;
    pthread_join(thread, NULL);
}

int main(int count, char **words) {
    const char *way = words[1];
    int code = count + 1;
    if (!strcmp(way, "stale")) stale();
    if (!strcmp(way, "overflow")) overflow(count);
    if (!strcmp(way, "race")) race();
    if (!strcmp(way, "exit")) exit(code + 1);  // @exit
    if (!strcmp(way, "return")) {
        return code;  // @return
    }
    return 0;
}
