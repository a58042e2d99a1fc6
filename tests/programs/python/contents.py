"""Values that differ, or do not, where their previews cannot tell. The arguments are a function and a number."""

import pathlib
import sys
import threading


class Entry:
    def __init__(self):
        self.note = "fine"
        self.owner = self


def hidden():
    numbers = list(range(500))
    table = {f"k{n}": Entry() for n in range(100)}  # @start
    numbers[400] = -1  # @item
    table["k99"].note = "oops"  # @key
    table["k98"] = Entry()  # @same


def huge():
    numbers = list(range(1_000_000))
    numbers[-1] = 0


def tagged():
    return "pkg@" + sys.argv[2]


def yielding():
    yield int(sys.argv[2])


def leaving():
    sys.exit(int(sys.argv[2]))


def alike():
    words = set("the order of a set of strings differs from run to run".split())
    places = {pathlib.Path(word): len(word) for word in words}
    return [Entry(), object(), threading.Lock(), threading.current_thread(), alike, places]


list(globals()[sys.argv[1]]() or ())
