#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <vector>

struct Node {
    int value;
    Node *next;
};

void show(const char *label, int level, std::initializer_list<int> numbers, std::vector<int> &xs, Node &tree) {
    printf("%s %d", label, level);
    for (int number : numbers) printf(" %d", number);
    for (int item : xs) printf(" %d", item);
    for (Node *link = &tree; link; link = link->next) printf(" %d", link->value);
    puts("");
}

FUNCTIONS

int main(int count, char **words) {
    int n = atoi(words[1]), hidden = atoi(words[2]);
    std::vector<int> xs;
    for (int index = 0; index < 300; index++) xs.push_back(index == 200 ? hidden : index % 97);
    Node *tree = nullptr;
    for (int depth = 6; depth >= 0; depth--) tree = new Node{depth == 5 ? hidden : depth, tree};
    for (int turn = 0; turn < 2; turn++) {
        try {
            printf("%d\n", drive((n + turn * 31) % 97, 7, xs, *treeLEVEL));
        } catch (const std::runtime_error &) {
            puts("failed");
        }
    }
}
