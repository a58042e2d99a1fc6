#include <setjmp.h>

static jmp_buf back;

static void leap(int code) {
    longjmp(back, code); // @leap
}

static int fill(int *cells, unsigned char *text) {
    int last;
    cells[40] = -1; // @cell
    text[1] = '1'; // @text
    for (int i = 0; i < 2; i++) last = i; // @loop
    {
        int last = 5;
        last += 2; // @inner
    }
    return last;
}

#if 0
static int unused(void) {
    return 1; // @dead
}
#endif

int main(void) {
    int cells[50] = {0};
    unsigned char text[8] = "zzz";
    fill(cells, text);
    if (!setjmp(back)) {
        leap(1);
    }
    return 0; // @landed
}
