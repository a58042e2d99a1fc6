// Only the second overload of `scale` has the bug, and the first is called before it.
#include <cassert>
#include <string>

struct Length {
    explicit Length(int metres) : metres(metres) {}
    int metres;
};

// Its symbol starts with a type of the standard library, and its namespace is named like one of Rust's.
namespace core {
template <class T> std::string label(T metres) { return std::to_string(metres) + " m"; }
}

namespace shapes {
template <class T> struct Box {
    T get(T n) { return n; }
    T operator()(T n) { return n + 1; }
};
template <class T> T operator<<(Box<T> &, T n) { return n + 2; }
namespace {
int hidden(int n) { return n + 3; }
}
}

int scale(int metres) { return metres * 100; }

int scale(const Length &length,  // @header
          int factor) {
    return length.metres + factor;  // @bug
}

// With this many other suspects, the first overload is not among those whose calls are asked for.
#define STEP(name) int name(int n) { return n; }
STEP(a) STEP(b) STEP(c) STEP(d) STEP(e) STEP(f) STEP(g) STEP(h)

int main(int count, char **) {
    assert(core::label(scale(1)) == "100 m");
    if (count == 3) {
        shapes::Box<int> box;
        return shapes::hidden(box << box(box.get(1))) - 7;
    }
    assert(count > 1 || scale(Length(3), 10) == a(b(c(d(e(f(g(h(30)))))))));
}
