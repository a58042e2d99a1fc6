"""A program to attach to: it answers each line of stdin."""
import sys

import debugpy

print(debugpy.listen(("127.0.0.1", 0))[1], flush=True)
for line in sys.stdin:
    answer = int(line) * 2
    print(answer, flush=True)  # @answer
