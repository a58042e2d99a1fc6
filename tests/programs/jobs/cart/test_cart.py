from cart import Cart


def test_discount():
    cart = Cart([10, 15], discount=20)
    got = cart.total()
    assert got == 20
