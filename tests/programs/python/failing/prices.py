def double(n):
    """
    >>> double(0)
    0
    >>> start = 2
    >>> double(start)  # @wrong
    4
    >>> double(None)
    0
    """
    return n + n + (1 if n else 0)  # @bug


def half(n):
    """Not\na raw string,\nso doctest miscounts.

    >>> half("8")  # @caller
    4
    """
    whole = n
    return whole // 2  # @raises


def negate(n):
    """
    >>> negate(double(0))
    0
    >>> negate("a")
    Traceback (most recent call last):
    TypeError: bad operand type for unary -: 'str'
    """
    return -n


def load_tests(loader, tests, pattern):
    import doctest

    return doctest.DocTestSuite(__name__)


if __name__ == "__main__":
    import doctest

    raise SystemExit(doctest.testmod().failed > 0)
