def down(n):
    twice = [n, n]
    return down(n + 1) if n < 990 else twice  # @here


print(down(0))
