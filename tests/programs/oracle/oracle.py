import contextlib
import sys


class Node:
    def __init__(self, value, next):
        self.value = value
        self.next = next


def show(label, level, numbers, xs, tree):
    links = []
    while tree:
        links.append(tree.value)
        tree = tree.next
    print(label, level, *numbers, *xs, *links)


FUNCTIONS


def main(n, hidden):
    xs = [hidden if index == 200 else index % 97 for index in range(300)]
    tree = None
    for depth in range(6, -1, -1):
        tree = Node(hidden if depth == 5 else depth, tree)
    for turn in range(2):
        try:
            print(drive((n + turn * 31) % 97, 7, xs, treeLEVEL))
        except ValueError:
            print("failed")


main(int(sys.argv[1]), int(sys.argv[2]))
