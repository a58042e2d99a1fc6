#include <cstdio>

int main() {
    int base = 3, total = 4;
    auto add = [&](int step) -> int {
        if (step > 100) { // @test
            total = base + total; // @untaken
        }
        int sum = base + total + step; // @sum
        total = sum + 1; // @store
        return total; // @result
    };
    std::printf("%d\n", add(2));
}
