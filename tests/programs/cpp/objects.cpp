#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <stdexcept>
#include <string>

struct Shape {
    virtual ~Shape() = default;
    virtual int area() const = 0;
};

struct Tagged {
    virtual ~Tagged() = default;
    int tag = 2;
};

struct Square : Tagged, Shape {
    int side = 3;
    int area() const override { return side * side; } // @area
};

struct Base { int base = 5; };
struct Left : virtual Base { int left = 6; };
struct Right : virtual Base { int right = 7; };
struct Diamond : Left, Right {};

int fail(int code) {
    std::string held = "destroyed on the way out";
    if (code) throw std::runtime_error("bad code"); // @fail
    return code;
}

int middle(int code) {
    int result = fail(code); // @middle
    return result + 1;
}

int guard(int code) {
    int got = 0;
    try {
        got = middle(code); // @guarded
    } catch (const std::exception &) {
        got = -1; // @caught
    }
    return got;
}

int twice(int number) {
    return number * 2; // @twice
}

int main() {
    std::unique_ptr<Shape> owned = std::make_unique<Square>();
    std::unique_ptr<std::string> text = std::make_unique<std::string>("hi");
    std::list<std::unique_ptr<int>> boxes;
    boxes.push_back(std::make_unique<int>(4));
    Shape &shape = *owned;
    Diamond diamond;
    const unsigned char *bytes = reinterpret_cast<const unsigned char *>("m~n");
    std::uint8_t packet[3] = {1, 2, 3};
    std::function<int(int)> callback = twice, none;
    int *gone = new int(3);
    delete gone;
    int unset;
    unset = shape.area(); // @objects
    unset = callback(unset);
    guard(1);
    return guard(1) + 1;
}
