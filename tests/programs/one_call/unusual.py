import asyncio


def squares(count):
    for i in range(count):
        square = i * i
        yield square


async def fetch(name):
    first = name.upper()
    await asyncio.sleep(0.01)
    second = first + "!"
    return second


def parse(text):
    digits = text.strip()
    return int(digits)


def tolerant(text):
    try:
        number = parse(text)
    except ValueError:
        number = -1
    return number


def tidy(text):
    try:
        return parse(text)
    finally:
        done = True


def login(user, password):
    header = "Bearer ghp_" + "a1B2" * 9
    return header


async def main():
    print(list(squares(3)), await asyncio.gather(fetch("a"), fetch("b")), tolerant(" x "), tolerant("7"))
    login("ann", "correct-" + "horse-battery")
    try:
        tidy("y")
    except ValueError:
        pass


asyncio.run(main())
