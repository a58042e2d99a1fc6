import asyncio


async def consumer(queue):
    print("stuck", flush=True)
    await queue.get()


async def main():
    await asyncio.create_task(consumer(asyncio.Queue()), name="consumer")


asyncio.run(main())
