from shop import checkout


def test_no_discount():
    assert checkout(100, 0, 1) == 105


def test_big_discount_threshold():
    assert checkout(100, 19, 1) == 86


def test_big_discount():
    small = checkout(100, 10, 1)
    got = checkout(300, 25, 1)
    assert (small, got) == (95, 230)  # @assert


def test_small_discount():
    assert checkout(200, 5, 1) == 195
