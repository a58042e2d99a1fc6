from cart import Cart


def test_discount():
    cart = Cart([10, 15], discount_percent=20)
    total = cart.total()
    assert total == 20
