inline int twice(int n) {
    return n % 13 * 2;
}

inline int label() {
    return 0;
}
