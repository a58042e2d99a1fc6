import asyncio
import functools
import pathlib
import time

CALLS = []


class Counting:
    def __init__(self):
        self.n = 1

    def __repr__(self):
        CALLS.append("repr")
        return "Counting"

    def method(self):
        pass


class Slow:
    def __repr__(self):
        time.sleep(600)


class Lazy:
    @property
    def rows(self):
        CALLS.append("property")

    def __repr__(self):
        return f"<Lazy {self.rows}>"


class Point:
    def __init__(self, x, parts):
        self.x, self.parts = x, parts

    def __repr__(self):
        return f"<{type(self).__name__} {self.x:.1f} of {len(self.parts)}: {self.parts!r}>"


class Proxy:
    @property
    def __dict__(self):
        CALLS.append("dict")

    @property
    def __class__(self):
        CALLS.append("class")

    def __getattr__(self, name):
        CALLS.append(name)


def look():
    counting, slow, lazy, proxy = Counting(), Slow(), Lazy(), Proxy()
    point, path = Point(1.25, [counting]), pathlib.PurePosixPath("a/b")
    bound, error, partial = counting.method, KeyError(counting), functools.partial(print, counting)
    loop = asyncio.BaseEventLoop()
    loop.is_closed = lambda: CALLS.append("is_closed") or True
    print(CALLS)  # @here


look()
