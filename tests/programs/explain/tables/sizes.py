def twice(n):
    return n % 13 * 2


def label():
    return "sizes"
