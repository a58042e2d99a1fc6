class Cart:
    def __init__(self, prices, discount_percent=0):
        self.prices = prices
        self.discount_percent = discount_percent

    def total(self):
        gross = sum(self.prices)
        return gross - discount(gross, self.discount_percent)


def discount(amount, percent):
    if percent == 0:
        return 0
    return amount * (percent // 100)


def checkout(cart, shipping):
    return cart.total() + shipping
