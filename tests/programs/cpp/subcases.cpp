// A doctest suite.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <stdexcept>

int add(int one, int other) {
    if (one > 100) {
        throw std::range_error("too large");
    }
    if (one == 2) {
        return one * other;
    }
    return one + other;
}

TEST_CASE("only seems to fail") {
    WARN(add(1, 1) == 3);
    REQUIRE_THROWS(add(101, 1));
}

TEST_CASE("is known to fail" * doctest::may_fail()) { CHECK(add(1, 1) == 3); }

TEST_CASE("adds two") {
    SUBCASE("to nothing") { CHECK(add(0, 2) == 2); }
    SUBCASE("to three") {
        int got = add(2, 3);
        WARN(got == 0);
        CHECK(got == 5);  // @check
        REQUIRE(got == 5);
    }
}

TEST_CASE("adds many") { add(200, 1); }

TEST_CASE("gives up") { FAIL("not " << "yet"); }
