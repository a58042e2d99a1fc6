import asyncio


def parse(raw):
    return int(raw)  # @parse


def test_chained():
    try:
        parse("8o")
    except ValueError as error:
        raise RuntimeError("bad config") from error


def test_interrupted():
    try:
        parse("x")
    except ValueError:
        {}["fallback"]


def test_suppressed():
    try:
        parse("x")
    except ValueError:
        raise KeyError("alone") from None


def test_group():
    async def fetch(key):
        raise KeyError(key)  # @member

    async def main():
        async with asyncio.TaskGroup() as group:
            for key in range(30):
                group.create_task(fetch(key))

    asyncio.run(main())


def test_cycle():
    first, second = OSError("first"), OSError("second")
    first.__cause__, second.__cause__ = second, first
    raise first
