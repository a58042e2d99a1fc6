#include <array>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

enum class Color { Red = -1, Green = 7 };

struct Node {
    int v;
    Node *next;
};

struct Flags {
    unsigned ready : 1;
    int level : 5;
};

struct Named {
    std::string name;
};

struct Account : Named {
    long balance;

    long deposit(long amount) {
        balance += amount; // @method
        return balance;
    }
};

int limit = 99;

int twice(int number) { return number * 2; }

int main() {
    Node last{2, nullptr};
    Node a{1, &last};
    Node *p = &a;
    int *wild = reinterpret_cast<int *>(8);
    unsigned big = 4000000000u;
    std::uint8_t byte = 200;
    char letter = 'x';
    char buffer[16] = "text";
    float ratio = 0.1f;
    Color color = Color::Red;
    Flags flags{1, -3};
    std::string text = "héllo";
    std::string &alias = text;
    std::vector<int> numbers{1, 2, 3};
    std::vector<bool> bits{true, false};
    std::array<int, 2> fixed{4, 5};
    std::list<int> linked{6, 7};
    std::deque<int> queue{8, 9};
    std::set<int> sorted{2, 1};
    std::map<std::string, int> ages{{"ada", 36}, {"bob", 41}};
    std::unordered_map<int, std::string> names{{1, "one"}};
    std::optional<int> some = 5, none;
    auto owned = std::make_unique<Node>(Node{3, nullptr});
    auto shared = std::make_shared<int>(4);
    std::vector<int> million(1000000, 1);
    million[999999] = 2;
    Account account{{"Ada"}, 10};
    account.deposit(twice(limit)); // @values
    int later = 5;
    std::printf("%d %ld %d\n", later, account.balance, a.v);
}
