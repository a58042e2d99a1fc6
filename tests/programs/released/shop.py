"""With test_shop.py, it brings out the fields of explain_failure and trace_calls."""


def price(count):
    if count > 9:
        return -count
    return count * 2


def prices(counts):
    for count in counts:
        yield price(count)


def total(counts):
    try:
        checked(0)
    except ValueError:
        pass
    return sum(prices(counts))


def checked(count):
    raise ValueError(count)


def sizes():
    return [price(count) for count in range(9)]


def change(word):
    numbers = [0] * 500
    numbers[400] = len(word)
    pending = iter(numbers)
    return pending


def group():
    try:
        checked(1)
    except ValueError as cause:
        first = cause
    try:
        checked(2)
    except ValueError as cause:
        raise ExceptionGroup("several", [first]) from cause
