"""Runs the function that its argument names, and says whether a trace function was set before that."""

import asyncio
import marshal
import sys
import threading
import types


def plain(n):
    "Its own docstring."
    return n + 1  # @plain


def looping(n):
    while n < 3: n += 1  # @looping
    return n


def generator(n):
    yield n  # @generator
    yield n + 1


async def coroutine(n):
    await asyncio.sleep(0)
    return n  # @coroutine


def outer(n):
    def closure():
        return n  # @closure

    return closure


class Shape:
    def method(self, n):
        return n  # @method


def threads(n):
    barrier = threading.Barrier(8)
    sys.setswitchinterval(1e-6)
    workers = [threading.Thread(target=lambda: (barrier.wait(), plain(n))) for _ in range(8)]
    [worker.start() for worker in workers]
    [worker.join() for worker in workers]


def copied(n):
    return types.FunctionType(marshal.loads(marshal.dumps(plain.__code__)), {})(n)


def audited(n):
    events = []
    sys.addaudithook(lambda event, _: events.append(event))
    result = plain(n)
    sys.audit("own")
    return result, events.count("own")


def compiled_again(n):
    names = {"__name__": "again"}
    exec(compile(open(__file__).read(), __file__, "exec"), names)
    return names["plain"](n) + plain(n)


if __name__ == "__main__":
    runs = {
        "generator": lambda n: list(generator(n)),
        "coroutine": lambda n: asyncio.run(coroutine(n)),
        "closure": lambda n, closure=outer(1): closure(),
        "method": Shape().method,
    }
    print("traced:", sys.gettrace() is not None)
    print((runs.get(sys.argv[1]) or globals()[sys.argv[1]])(1), plain.__doc__, sys.getrecursionlimit())
