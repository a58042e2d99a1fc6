"""Notes each start in a file, then waits for stdin."""
import os
import sys

with open(sys.argv[1], "a") as starts:
    starts.write(f"{os.getpid()}\n")
mine = sys.argv[2]
print(f"I am {mine}")  # @mine
while sys.stdin.readline():
    pass
