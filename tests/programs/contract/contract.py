import sys
import time


class Node:
    def __init__(self, value):
        self.value = value
        self.next = self


def add(a, b):  # @head result
    result = a + b
    return result


def rules():
    total = 0
    for i in range(9):
        flag = [0] if i == 5 else []
        total = add(total, i)  # @shared
    if total < 0:
        print("negative")  # @dead
    print(f"total={total}")


def values(count):
    text = 'q"\n' + "é" * 5 + "x" * 19992
    numbers = list(range(1000, 2000))
    table = {key: key + 5000 for key in range(1000)}
    ring = Node(7)
    texts = [text]
    result = count + len(numbers)  # @values
    return result


def spin(limit):
    ticks = 0
    while ticks < limit:
        ticks += 1  # @tick
        time.sleep(0.01)


if sys.argv[1] == "rules":
    rules()
else:
    limit = values(59000)
    spin(limit)
