class Cart:
    def __init__(self, price, percent):
        self.price = price
        self.percent = percent

    def total(self):
        if self.percent == 0:
            return self.price
        return self.price - discount(self.price, self.percent)


def rate(percent):
    return min(percent, 90)  # @rate


def discount(price, percent):
    if percent < 20:
        return price * rate(percent) // 100
    return price * (rate(percent) // 100)  # @bug


def shipping(weight):
    if weight < 0:
        raise ValueError("negative weight")  # @raise
    return 5


def checkout(price, percent, weight):
    return Cart(price, percent).total() + shipping(weight)
