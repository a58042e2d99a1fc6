class Cart:
    def __init__(self, prices, discount):
        self.prices, self.discount = prices, discount

    def total(self):
        subtotal = sum(self.prices)
        cut = subtotal * (self.discount // 100)
        return subtotal - cut
