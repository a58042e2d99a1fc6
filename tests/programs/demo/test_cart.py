from cart import Cart, checkout


def test_empty_cart():
    assert checkout(Cart([]), shipping=5) == 5


def test_full_price():
    assert checkout(Cart([10, 15]), shipping=5) == 30


def test_sale():
    cart = Cart([10, 15], discount_percent=20)
    paid = checkout(cart, shipping=5)
    assert paid == 25
