import pytest
from cart import Cart, Item


def test_expected_error():
    pytest.raises(ValueError, Cart([Item("refund", -1)], 0).total)


def test_skipped():
    pytest.skip("not today")


@pytest.mark.xfail
def test_known_bug():
    assert Cart([], 4).total() == 0


def test_discount():
    cart = Cart([Item("tea", 30)], 20)
    got = cart.total()
    assert got == 24  # @assert
