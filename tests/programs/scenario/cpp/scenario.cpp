#include <iostream>
#include <stdexcept>
#include <string>
#include <unistd.h>
#include <vector>

struct Point {
    int x, y;
};

int add(int a, int b) { // @head
    int result = a + b; // @add
    return result; // @return
}

void squares(int passes) {
    int total = 0;
    int last = 0;
    for (int i = 0; i < passes; i++) {
        int square = i * i % 1000; // @square
        total = add(total, square); // @call
        last = total; // @after
    }
    std::cout << "total=" << last << "\n";
}

void values() {
    int count = 42;
    double ratio = 2.5;
    std::string name = "héllo";
    std::vector<int> numbers{10, 20, 30};
    Point point{31, 47};
    if (count < 0) { // @values
        std::cout << ratio << name << numbers.size() << point.x; // @dead
    }
    std::cout << "count=" << count << "\n";
}

void crash(int code) {
    throw std::runtime_error("bad code " + std::to_string(code)); // @crash
}

void spin() {
    int ticks = 0;
    std::cout << "pid=" << getpid() << std::endl;
    while (ticks < 60000) {
        ticks += 1; // @tick
        usleep(10000);
    }
}

int main(int, char **argv) {
    std::string mode = argv[1];
    if (mode == "squares") {
        squares(std::stoi(argv[2]));
    } else if (mode == "values") {
        values();
    } else if (mode == "crash") {
        crash(13);
    } else if (mode == "spin") {
        spin();
    } else if (mode == "greet") {
        std::string line;
        std::getline(std::cin, line);
        std::cout << "hello " << line << "\n";
    } else if (mode == "output") {
        std::cout << "one\nhéllo 世界\nno newline";
        std::cerr << "two\n";
    } else {
        return 7;
    }
}
