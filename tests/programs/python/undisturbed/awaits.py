import asyncio


async def price(item):
    await asyncio.sleep(0.01)
    return len(item) * 10


async def main():
    item = "tea"
    other = asyncio.create_task(price("coffee"))
    cost = await price(item)  # @here
    print(cost, await other)


asyncio.run(main())
print("done")  # @after
