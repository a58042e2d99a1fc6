// A googletest suite whose cases fail in different ways, between some that only seem to.
#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <stdexcept>

struct Refused {
    int code;
};

int port(int number) {
    if (number < 0) {
        throw std::out_of_range("no such port");  // @inner
    }
    return number;
}

void load(int number) {
    try {
        port(number);
    } catch (...) {
        std::throw_with_nested(std::runtime_error("bad settings"));  // @outer
    }
}

TEST(Seems, Caught) {
    EXPECT_THROW(port(-1), std::out_of_range);
    EXPECT_NONFATAL_FAILURE(EXPECT_EQ(1, 2), "");
    GTEST_SKIP();
}

TEST(Seems, Dead) { EXPECT_DEATH(std::abort(), ""); }

class Sizes : public testing::TestWithParam<int> {};

TEST_P(Sizes, Double) {
    int got = GetParam() + 2;
    EXPECT_EQ(got, GetParam() * 2) << "doubling";  // @expect
    EXPECT_EQ(got, 4);                             // @next
}

INSTANTIATE_TEST_SUITE_P(Small, Sizes, testing::Values(2, 3));

TEST(Throws, Nested) { load(-2); }

TEST(Throws, Own) {
    int code = 7;
    throw Refused{code};  // @own
}
