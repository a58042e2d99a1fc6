#include <initializer_list>

#include "sizes.h"

#ifdef CATCH
#include <catch2/catch_test_macros.hpp>
TEST_CASE("twice") {
    for (int n : {1, 2, 13, 4, 5, 6}) CHECK(twice(n) == n + n);
    label();
}
#else
#include <gtest/gtest.h>
TEST(Sizes, Twice) {
    for (int n : {1, 2, 13, 4, 5, 6}) EXPECT_EQ(twice(n), n + n);
    label();
}
#endif
