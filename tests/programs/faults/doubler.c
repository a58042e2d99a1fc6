/* A program to attach to: it answers each line of stdin. */
#include <stdio.h>
#include <sys/prctl.h>

int main(void) {
    int number;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("0");
    while (scanf("%d", &number) == 1) {
        int answer = number * 2;
        printf("%d\n", answer); /* @answer */
    }
    return 0;
}
