// A Catch suite. From version 2, it is to be linked with the library.
#if CATCH == 1
#define CATCH_CONFIG_MAIN
#include <catch.hpp>
#elif CATCH == 3
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <stdexcept>

int add(int one, int other) {
    if (one > 100) {
        throw std::range_error("too large");  // @throw
    }
    if (one == 2) {
        return one * other;  // @bug
    }
    return one + other;
}

TEST_CASE("only seems to fail") {
    CHECK_NOFAIL(add(1, 1) == 3);
    REQUIRE_THROWS(add(101, 1));
}

TEST_CASE("is known to fail", "[!mayfail]") { CHECK(add(1, 1) == 3); }

TEST_CASE("adds two") {
    int got = add(2, 3);
    INFO("from " << 2);
    CHECK(got == 5);  // @check
    REQUIRE(got == 5);
}

TEST_CASE("adds many") { add(200, 1); }

TEST_CASE("crashes") {
    int *nowhere = nullptr;
    *nowhere = 1;  // @crash
}
