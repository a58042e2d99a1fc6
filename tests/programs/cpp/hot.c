int main(void) {
    for (volatile long n = 0;;) {
        n++;     // @hot
        n += 2;  // @other
    }
}
