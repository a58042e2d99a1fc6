// Functions to call from a stop. What the program prints shows whether that has disturbed it.
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <thread>
#include <unistd.h>

std::atomic<long> ticks;
std::jmp_buf outside;

int factorial(int n) {
    if (n < 2) return 1;             // @inside
    int rest = factorial(n - 1);
    return n * rest;
}

struct Cart {
    int price;
    std::string label(int count) const {
        int total = price * count;
        return std::to_string(total);
    }
};

int fails(int code) {
    int twice = code * 2;
    if (code) throw std::runtime_error("bad code");
    return twice;
}

int survives() {
    int got = 0;
    try {
        got = fails(1);
    } catch (const std::exception &) {
        got = -1;
    }
    return got;
}

int reads(int *at) {
    return *at;
}

void quits(int code) {
    std::exit(code);
}

void leaps() {
    std::longjmp(outside, 1);
}

void sleeps() {
    for (;;) pause();
}

void dies() {
    raise(SIGKILL);
}

void on_abort(int) {
    _exit(7);
}

int main(int argc, char **argv) {
    std::thread([] { for (;; usleep(100)) ticks++; }).detach();
    if (setjmp(outside)) return 9;
    Cart cart{5};
    double half = 0.5;
    int first = factorial(3);        // @before
    std::printf("%d %s %g %d %d\n", first, cart.label(2).c_str(), half, std::uncaught_exceptions(), !!std::current_exception());  // @after
    std::fflush(stdout);
    std::signal(SIGABRT, on_abort);
    if (argc > 1 && !std::strcmp(argv[1], "abort")) std::abort();
    return argc > 1 ? reads(nullptr) : 0;
}
