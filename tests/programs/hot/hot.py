import sys
import time


def cold():
    return "never"  # @cold


def step(n):
    if n < 0:
        return -1  # @unreached
    return n // 2 if n % 2 == 0 else 3 * n + 1


def chain(n):
    count = 0
    while n != 1:
        n = step(n)  # @hottest
        count += 1
    return count


if len(sys.argv) > 1:
    cold()
start = time.process_time()
longest = max(chain(n) for n in range(1, 40_000))
print(f"longest={longest} CPU={time.process_time() - start}")
