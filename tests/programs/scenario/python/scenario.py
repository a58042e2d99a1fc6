import os
import sys
import time


class Point:
    def __init__(self, x, y):
        self.x = x
        self.y = y


def add(a, b):  # @head
    result = a + b  # @add
    return result  # @return


def squares(passes):
    total = 0
    last = 0
    for i in range(passes):
        square = i * i % 1000  # @square
        total = add(total, square)  # @call
        last = total  # @after
    print(f"total={last}")


def values():
    count = 42
    ratio = 2.5
    name = "héllo"
    numbers = [10, 20, 30]
    point = Point(31, 47)
    if count < 0:  # @values
        print(ratio, name, numbers, point)  # @dead
    print(f"count={count}")


def crash(code):
    raise ValueError(f"bad code {code}")  # @crash


def spin():
    ticks = 0
    print(f"pid={os.getpid()}", flush=True)
    while ticks < 60000:
        ticks += 1  # @tick
        time.sleep(0.01)


def main(mode):
    if mode == "squares":
        squares(int(sys.argv[2]))
    elif mode == "values":
        values()
    elif mode == "crash":
        crash(13)
    elif mode == "spin":
        spin()
    elif mode == "greet":
        print(f"hello {input()}")
    elif mode == "output":
        sys.stdout.write("one\nhéllo 世界\nno newline")
        sys.stderr.write("two\n")
    else:
        sys.exit(7)


main(sys.argv[1])
