int twice(int n) {
    return n * 2;
}

int churn(int rounds, int *nowhere) {
    int total = 0;
    for (int i = 0; i < rounds; i++) {
        total += twice(i);
    }
    int left = 3;
    while (left) left--; // @spin
    total++; // @last
    return *nowhere + total; // @crash
}

int main(void) {
    return churn(200, 0);
}
