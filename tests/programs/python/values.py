import collections
import dataclasses
import sys
import time

limit = 3


class Slotted:
    __slots__ = ("left", "unset")

    def __init__(self, left):
        self.left = left


@dataclasses.dataclass
class Box:
    content: object
    sealed: bool = dataclasses.field(default=False, init=False)


class Shy(dict):
    def items(self):
        return []


class Broken:
    def __repr__(self):
        raise RuntimeError("no repr")


class Slow:
    def __repr__(self):
        time.sleep(60)


def shapes():
    pair = collections.namedtuple("Pair", "a b")(1, Slotted(2))
    box = Box(Slotted([1, (2,)]))
    counts = collections.defaultdict(int, a=1)
    shy = Shy(note=collections.UserString("<byte at 0x1f>"))
    loop = []
    loop.append(loop)
    broken = Broken()
    lazy = (n for n in range(3))
    callback = shapes
    print(list(lazy), limit, box.content.left)  # @shapes


def huge():
    text = "0123456789" * 1_000_000 + "the end"
    numbers = list(range(1_000_000))
    table = {f"k{n}": n for n in range(100_000)}
    return text, numbers, table  # @huge


def deep(depth=900):
    """
    >>> deep(0)
    0
    """
    if depth == 0:
        return 0  # @deep
    return deep(depth - 1)


def slow():
    value = Slow()
    return value  # @slow


globals()[sys.argv[1]]()
