#include "unity.c"

static int add(int a,  // @head
               int b)
{
    if (a == 2) {
        return a * b;  // @bug
    }
    return a + b;
}

void setUp(void) {}

static void adds_one(void) { UnityAssertEqualNumber(4, add(1, 3), 0, __LINE__); }

static void adds_two(void) {
    int got = add(2, 3);
    UnityAssertEqualNumber(5, got, "from 2", __LINE__);  // @check
}

static void adds_later(void) { UnityIgnore(); }

int main(void) {
    UnityDefaultTestRun(adds_one, "adds_one");
    UnityDefaultTestRun(adds_later, "adds_later");
    UnityDefaultTestRun(adds_two, "adds_two");
    return Unity.TestFailures;
}
