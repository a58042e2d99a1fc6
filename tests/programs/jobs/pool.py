import multiprocessing

scale = 1


def work(item):
    return item * scale


if __name__ == "__main__":
    scale = 10
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(work, [4]))
