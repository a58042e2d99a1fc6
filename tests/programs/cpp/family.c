#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int work(int number) {
    return number * 2; // @work
}

void *in_thread(void *nothing) { return nothing; }

void collect(const char *how, pid_t child) {
    int status = 0;
    waitpid(child, &status, WUNTRACED);
    printf("%s %d\n", how, WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
    fflush(stdout);
}

// Each argument is a way to start a child. A number makes this the child.
int main(int argc, char **argv) {
    for (char **how = argv + 1; *how; how++) {
        char *self[] = {"renamed", "7", NULL};
        pid_t child = 0;
        if (atoi(*how)) {
            pthread_t thread;
            pthread_create(&thread, NULL, in_thread, NULL);
            pthread_join(thread, NULL);
            return work(atoi(*how)) + !strcmp(argv[0], "renamed");
        } else if (!strcmp(*how, "fork")) {
            if ((child = fork()) == 0) {
                _exit(work(1));
            }
        } else if (!strcmp(*how, "crash")) {
            if ((child = fork()) == 0) {
                *(volatile int *)NULL = 1; // @crash
            }
        } else if (!strcmp(*how, "exec")) {
            if ((child = fork()) == 0) {
                execv(argv[0], self); // @forked
            }
        } else if (!strcmp(*how, "spawn")) {
            posix_spawn(&child, argv[0], NULL, NULL, self, environ);
        } else if (!strcmp(*how, "shell")) {
            char *words[] = {"sh", "-c", "true | cat; \"$0\" 4; exit $(($? + 1))", argv[0], NULL};
            posix_spawn(&child, "/bin/sh", NULL, NULL, words, environ);
        } else if (!strcmp(*how, "leave")) {
            return fork() ? 5 : work(3);
        } else if (!strcmp(*how, "kill")) {
            if ((child = fork()) == 0) {
                pause();
            }
            kill(child, SIGKILL);
        } else {
            execv(*how, how);
        }
        collect(*how, child);
    }
}
