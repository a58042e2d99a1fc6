// A googletest suite with one failure.
#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

namespace stock {
struct Shelf {
    std::vector<int> counts;
    int operator[](int index) const { return counts.at(index); }
};

template <typename T>
T capped(T count, T most) {
    if (count > most) {
        return most - 1;  // @capped
    }
    return count;
}

int sum(const Shelf &shelf) {
    int all = 0;
    std::for_each(shelf.counts.begin(), shelf.counts.end(), [&](int count) { all += capped(count, 10); });
    return all;
}
}  // namespace stock

TEST(Stock, Caps) { EXPECT_EQ(stock::capped(1.5, 2.0), 1.5); }

TEST(Stock, Large) {
    EXPECT_EQ(stock::sum({{1, 40}}), 11);  // @expect
}

TEST(Stock, Skips) { GTEST_SKIP(); }

TEST(Stock, Small) { EXPECT_EQ(stock::sum({{1, 2}}), 3); }

TEST(Stock, Throws) { EXPECT_THROW(stock::Shelf{}[2], std::out_of_range); }
