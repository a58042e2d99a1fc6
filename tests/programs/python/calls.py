"""Every way in which a call can go. The argument names the one to run."""

import asyncio
import contextlib
import sys
import threading


def lookup(key):
    try:
        return {}[key]  # @lookup
    except KeyError:
        return 0


def caught_by_callee():
    found = lookup("x")  # @callee
    return found + lookup("y") + 1


def handled(text="x"):
    try:
        number = int(text)  # @parse
    except ValueError:
        number = -1  # @fallback
    finally:
        closed = True  # @closed
    return number


def cleaned_up():
    try:
        raise KeyError("first")
    finally:
        with contextlib.suppress(OSError):
            raise OSError("second")


def replaced():
    try:
        raise KeyError("first")
    except KeyError as error:
        with contextlib.nullcontext():
            raise ValueError("second") from error


def overruled():
    try:
        raise KeyError("first")
    finally:
        return None


def numbers(limit=2):
    for n in range(limit):
        sent = yield n * 10  # @yield
    return "done"


def interrupted():
    with contextlib.nullcontext():
        yield 1


def moved():
    first = yield 1
    second = yield 2
    return second


def summed():
    total = 0
    for n in numbers(): total += n
    squares = [lookup(n) for n in range(2)]
    return total


async def pause(name):
    await asyncio.sleep(0)
    return name.upper()


async def task(name):
    shout = await pause(name)  # @await
    async for tick in ticks():
        shout += tick
    return shout


async def ticks():
    await asyncio.sleep(0)
    yield "!"


async def cancelled():
    asyncio.current_task().cancel()
    await asyncio.sleep(0)


def factorial(n=3):
    if n <= 1:
        return 1
    return n * factorial(n - 1)


def last_line():
    items = []
    items.append(1)  # @append


async def both():
    await asyncio.gather(task("a"), task("b"))


def run(name):
    if name in ("task", "ticks"):
        asyncio.run(both())
    elif name == "cancelled":
        asyncio.run(cancelled())
    elif name == "numbers":
        list(zip(numbers(), numbers(3)))
    elif name == "interrupted":
        generator = interrupted()
        next(generator)
        generator.throw(KeyError("thrown in"))
    elif name == "moved":
        generator = moved()
        next(generator)
        thread = threading.Thread(target=generator.send, args=("there",))
        thread.start()
        thread.join()
        generator.send("here")
    else:
        globals()[name]()


with contextlib.suppress(BaseException):
    run(sys.argv[1])
