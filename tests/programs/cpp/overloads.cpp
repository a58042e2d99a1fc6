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
    assert(count > 1 || scale(Length(3), 10) == a(b(c(d(e(f(g(h(30)))))))));
}
