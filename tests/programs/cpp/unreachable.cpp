int main(int count, char **) {
    try {
        count += 1;
    } catch (int) {
        count = 0; // @dead
    }
    return count - 2;
}
