#include "unity.h"

struct Storage Unity;

void UnityAssertEqualNumber(long expected, long actual, const char *msg, unsigned long lineNumber) {
    if (expected == actual) return;
    Unity.CurrentTestFailed = 1;
    longjmp(Unity.AbortFrame, 1);
}

void UnityIgnore(void) {
    Unity.CurrentTestIgnored = 1;
    longjmp(Unity.AbortFrame, 1);
}

void UnityConcludeTest(void) {
    Unity.TestFailures += Unity.CurrentTestFailed;
    Unity.CurrentTestFailed = Unity.CurrentTestIgnored = 0;
}

void UnityDefaultTestRun(void (*test)(void), const char *name) {
    Unity.CurrentTestName = name;
    if (!setjmp(Unity.AbortFrame)) {
        setUp();
        test();
    }
    UnityConcludeTest();
}
