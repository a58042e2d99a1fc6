int unused() {
    return 1; // @unused
}
