import asyncio
import atexit
import contextlib
import json
import sys
import threading


def statements():
    for n in range(3):
        biggest = max(  # @call
            n,
            1,
        )
        with contextlib.suppress(KeyError):  # @with
            try:
                {0: 0}[n]
            except IndexError:
                pass
        squares = [k * k for k in range(4)]  # @comprehension
        # @comment
        print(biggest, len(squares))  # @print


class Cat:
    def speak(self, times):
        return "meow" * times


class Dog:
    def speak(self, times):
        """Starts with a loop."""
        while times > 0:  # @dog
            times -= 1
            continue
        return "woof"


def count(limit):
    yield from range(limit)  # @count


def functions():
    Cat().speak(1)
    sound = Dog().speak(2)  # @speak
    Dog().speak(3)
    print(json.dumps([sound, *count(4)]))


def parse(text):
    return int(text)  # @parse


def recover():
    try:
        parse("x")
    except ValueError:  # @handler
        print("recovered")


def threads():
    together = threading.Barrier(4)

    def work(number):
        together.wait()
        print(f"{number}\n", end="")  # @thread

    workers = [threading.Thread(target=work, args=(n,), name=f"worker-{n}") for n in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def failing_thread():
    worker = threading.Thread(target=parse, args=("y",))
    worker.start()
    worker.join()


def meddle(account):
    account["balance"] = -1  # @meddle


def watched():
    account = {"balance": 5}
    biggest = 0
    for n in range(20_000):  # @watch
        biggest = max(biggest, n // 7312)  # @biggest
    threading.Thread(target=meddle, args=(account,), name="meddler").start()
    while account["balance"] > 0:
        biggest = 2


def own_hook():
    sys.excepthook = lambda *_: print("hooked")
    parse("z")


class Log:
    def __init__(self):
        self.__lines = ["bye"]

    def flush(self):
        print(*self.__lines)  # @flush


def at_exit():
    atexit.register(Log().flush)


def endless(depth=0):
    return endless(depth + 1)  # @endless


def built_in():
    breakpoint()  # @wish
    print("after")


async def fetch(name, delay):
    await asyncio.sleep(delay)  # @await
    size = len(name)  # @resumed
    return size


def tasks():
    async def both():
        print(await asyncio.gather(fetch("slow", 0.05), fetch("quicker", 0)))

    asyncio.run(both())


globals()[sys.argv[1]]()
# @bottom
