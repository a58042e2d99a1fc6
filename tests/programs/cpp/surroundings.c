#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Prints its folder and its arguments, each with the value of the variable of that name. `kill` ends it by a signal.
int main(int argc, char **argv) {
    char folder[4096];
    puts(getcwd(folder, sizeof folder));
    for (int index = 1; index < argc; index++) {
        if (!strcmp(argv[index], "kill")) {
            raise(SIGKILL);
        }
        printf("%s: %s\n", argv[index], getenv(argv[index]) ?: "unset");
    }
    return 9;
}
