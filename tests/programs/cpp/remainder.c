int main(int count, char **words) {
    int rest = 63;
    int more = 57 + count; // @start
    rest = (rest * 5 + more) % 97; // @rest
    return rest != 82;
}
