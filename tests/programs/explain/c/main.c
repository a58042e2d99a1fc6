#include <stdlib.h>

int checkout(int price, int percent, int weight);

int main(int argc, char **argv) {
    int percent = atoi(argv[1]), weight = atoi(argv[2]);
    return checkout(300, percent, weight) != 305 - 3 * percent;
}
