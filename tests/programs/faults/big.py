import itertools
import sys


def lines():
    for number in range(200_000):
        print(f"line {number}")


def endless():
    for number in itertools.count():
        sys.stdout.write(f"{number:099}\n" * 100)


def unbroken():
    while True:
        sys.stdout.write("x" * 10_000)


def deep(depth=900):
    if depth == 0:
        bottom = "reached"
        return bottom  # @bottom
    return deep(depth - 1)


def values():
    text = "".join(f"{number:09}," for number in range(1_000_000))
    numbers = list(range(1_000_000))
    small = 7
    return text, numbers, small  # @values


def forever():
    while True:
        pass


globals()[sys.argv[1]]()
