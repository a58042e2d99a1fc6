// Calls that end in unusual ways.
#include <setjmp.h>

static jmp_buf escape;

int drain(int left) {
    while (1) {
        if (left < 2) {
            return left;
        }
        left -= 2;
    }
}

void dive(int depth) {
    if (!depth) {
        longjmp(escape, 1);
    }
    dive(depth - 1);
}

int main(void) {
    if (!setjmp(escape)) {
        dive(1);
    }
    return drain(7) + drain(4) - 1;
}
