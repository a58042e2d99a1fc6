int scaled(int factor) {
    auto times = [&](int number) { return number * factor; };
    int product = times(3); // @product
    return product;
}

int main(int count, char **) {
    return scaled(count) < 0;
}
