import asyncio
import sys
import threading


def lookup(zone):
    return float("nan") if zone == 27 else 0.2


def rate(zone):
    return lookup(zone) * 2


def loop():
    return sum(rate(zone) for zone in range(40))


def numbers(items):
    yield from items


async def later(value):
    await asyncio.sleep(0)
    return value + 1


def passes_on():
    try:
        raise KeyError("first")
    except KeyError:
        try:
            raise ValueError("second")
        except ValueError:
            pass
        raise


def fill(items):
    items.append(1)


def kinds():
    list(numbers([1, 2]))
    asyncio.run(later(1))
    try:
        passes_on()
    except KeyError:
        pass
    fill([])
    thread = threading.Thread(target=lookup, args=(1,))
    thread.start()
    thread.join()


def endless(depth=0):
    return endless(depth + 1)


def many():
    for zone in range(150_000):
        rate(zone)


globals()[sys.argv[1]]()
