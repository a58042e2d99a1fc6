#include <cstdio>
#include <map>
#include <string>
#include <unistd.h>
#include <vector>

struct Node {
    int value;
    Node *next;
};

int add(int a, int b) { // @head result
    int result = a + b;
    return result;
}

void rules() {
    int total = 0;
    for (int i = 0; i < 9; i++) {
        int *flag = i == 5 ? &total : nullptr;
        total = add(total, i); // @shared
    }
    if (total < 0) {
        std::puts("negative"); // @dead
    }
    std::printf("total=%d\n", total);
}

int values(int count) {
    std::string text = "q\"\nééééé" + std::string(19992, 'x');
    std::vector<int> numbers;
    std::map<int, int> table;
    for (int key = 0; key < 1000; key++) {
        numbers.push_back(1000 + key);
        table[key] = key + 5000;
    }
    Node ring = {7, &ring};
    std::vector<std::string> texts = {text};
    int result = count + 1000; // @values
    return result;
}

void spin(int limit) {
    int ticks = 0;
    while (ticks < limit) {
        ticks += 1; // @tick
        usleep(10000);
    }
}

int main(int count, char **words) {
    if (std::string(words[1]) == "rules") {
        rules();
    } else {
        int limit = values(59000);
        spin(limit);
    }
}
