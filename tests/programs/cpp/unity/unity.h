// A stand-in for Unity, with the names that the debugger relies on.
#include <setjmp.h>

extern struct Storage {
    const char *CurrentTestName;
    unsigned long TestFailures, CurrentTestFailed, CurrentTestIgnored;
    jmp_buf AbortFrame;
} Unity;

void setUp(void);
void UnityAssertEqualNumber(long expected, long actual, const char *msg, unsigned long lineNumber);
void UnityIgnore(void);
void UnityDefaultTestRun(void (*test)(void), const char *name);
