"""Each argument names a function to run. Together they bring out every field that a reply can have."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import threading


def values():
    password, text, numbers = "correct-horse-battery", "word " * 20_000, list(range(1000))
    mixed = [text, "ghp_" + "a1B2" * 9, numbers, *numbers]
    count = 0  # @values
    count = double(count + 1)  # @call
    count += 1
    print("line\n" * 2000)
    return password, mixed  # @printed


def double(number):
    doubled = number * 2
    return doubled


def fail():
    return 1 / 0


def talk():
    line = input()
    with socket.create_server(("127.0.0.1", 0)) as server:  # @heard
        server.accept()
    return line


def serve():
    with socket.create_server(("127.0.0.1", 0)):
        input()


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def leave():
    print("leaving", flush=True)
    os._exit(3)


def repeat():
    for number in range(100_000):
        odd = number % 2  # @repeat
    print(odd)


def loop():
    total = 0
    for number in range(35):
        total += number  # @loop
    try:
        decide("raise")
    except ValueError:
        total = double(total)
    return total


def decide(word):
    size = 1
    doubled = 2 * len(word)
    if word == "early":
        return size
    if word == "raise":
        raise ValueError(word)
    size += doubled
    return size


def branch(word):
    if word == "left":
        size = 1
    else:
        size = 2
    return size


def swallow(word):
    if word == "ab":
        print(word)


def finish(word):
    size = 1
    return {"one": size, "two": 2}[word]


def stuck():
    never = threading.Event()
    for number in range(9):
        threading.Thread(target=lambda: never.wait(), name=f"{number}" * 5000, daemon=True).start()
    subprocess.Popen(["sleep", "600"])

    async def wait():
        print("stuck", flush=True)
        await asyncio.Event().wait()

    async def main():
        # Each waits on another line, so that together they do not fit in a reply.
        tasks, names = [], {"event": asyncio.Event()}
        for number in range(60):
            exec(compile("\n" * number + "async def task(): await event.wait()", __file__, "exec"), names)
            tasks.append(asyncio.create_task(names["task"]()))
        await wait()

    asyncio.run(main())


globals()[sys.argv[1]](*sys.argv[2:])
