class Unused {
    static int unused() {
        return 1; // @unused
    }
}
