def rate(row):
    return 100 / (row - 7311)


total = 0
for row in range(10_000):
    total += rate(row)
