#include <stdexcept>
#include <string>

struct Refused : std::runtime_error {
    using std::runtime_error::runtime_error;
};

void check(int code) {
    throw Refused("code " + std::to_string(code)); // @throw
}

int main() {
    try {
        check(1);
    } catch (const Refused &) {
    }
    check(2);
}
