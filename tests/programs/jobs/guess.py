import sys

answer = "42"
guess = sys.stdin.readline()
print("right" if guess == answer else "wrong")
