import sys

balance = 100


def discount(price, percent):
    cut = price * percent // 100  # cut
    if percent > 50:  # branch
        cut = price
    result = price - cut  # result
    return result


def total(count):
    acc = 0
    for i in range(count):
        acc += i  # add
    return acc


def fact(n):
    if n <= 1:
        return 1
    rest = fact(n - 1)
    return n * rest


def spend(amount):
    global balance
    if amount == 3:
        balance = balance - 30  # write
    return amount


def main():
    price = discount(200, int(sys.argv[1]))
    acc = total(60)
    product = fact(4)
    for amount in range(5):
        spend(amount)  # spend
    print(price, acc, product, balance)


main()
