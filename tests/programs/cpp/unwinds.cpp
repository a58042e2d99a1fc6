#include <stdexcept>
#include <string>

void inner(int &count, int &own) {
    std::string reason = "late";
    count += 2;
    own += 1;
    throw std::runtime_error(reason);
}

void middle(int &count, int &own) {
    inner(count, own); // @middle
}

void outer(int &count) {
    int own = 5;
    middle(count, own); // @outer
}

int main() {
    int count = 1;
    try {
        outer(count);
    } catch (const std::runtime_error &) {
    }
}
