import asyncio
import threading

first, second = threading.Lock(), threading.Lock()
both_held = threading.Barrier(2, action=lambda: print("stuck"))


def transfer(mine, theirs, amount):
    with mine:
        both_held.wait()
        theirs.acquire()  # @lock


async def consume(jobs):
    await jobs.get()  # @queue


async def main():
    consumer = asyncio.create_task(consume(asyncio.Queue()), name="consumer")
    await asyncio.sleep(0)
    threading.Thread(target=transfer, args=(second, first, 7), name="back").start()
    transfer(first, second, 5)
    await consumer


asyncio.run(main())
