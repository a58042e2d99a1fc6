int unused(void) {
    return 1; // @unused
}
