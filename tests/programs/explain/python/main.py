import sys

from shop import checkout

percent, weight = int(sys.argv[1]), int(sys.argv[2])
got = checkout(300, percent, weight)
sys.exit(0 if got == 305 - 3 * percent else 1)
