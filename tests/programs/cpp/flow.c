#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

struct Mixed {
    double weight;
    int count;
};

int balance = 100;
volatile sig_atomic_t signalled;

void withdraw(int amount) {
    balance -= amount; // @withdraw
}

struct Mixed weigh(int count) {
    struct Mixed mixed = {count * 1.5, count};
    return mixed; // @weigh
}

int store(int *where, int what) {
    *where = what; // @store
    return what;
}

int descend(int depth) {
    if (depth == 0) {
        return 0; // @bottom
    }
    return descend(depth - 1) + 1;
}

void note(int number) { signalled = number; }

// Answers each line of stdin, so that a test can tell that it runs.
void serve(void) {
    char line[64];
    // Where Yama is on, only ancestors may attach otherwise.
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    puts("ready");
    for (int served = 1; fflush(stdout) == 0 && fgets(line, sizeof line, stdin); served++) {
        printf("served %d\n", served); // @serve
    }
}

int main(int argc, char **argv) {
    const char *mode = argv[argc - 1];
    if (!strcmp(mode, "bank")) {
        weigh(4); // @bank
        withdraw(0); // @nothing
        withdraw(30);
        printf("%d\n", balance);
    } else if (!strcmp(mode, "crash")) {
        store(NULL, 42);
    } else if (!strcmp(mode, "assert")) {
        assert(balance < 50); // @assert
    } else if (!strcmp(mode, "deep")) {
        descend(900);
    } else if (!strcmp(mode, "signals")) {
        signal(SIGINT, note);
        raise(SIGINT);
        printf("handled %d\n", signalled);
        raise(SIGTERM);
    } else {
        serve();
    }
}
