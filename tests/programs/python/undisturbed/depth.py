import sys


def down(n):
    try:
        return down(n + 1)
    except RecursionError:
        return n


print(sys.getrecursionlimit(), down(0), sys.gettrace(), sys.getprofile(), sys.excepthook is sys.__excepthook__)
