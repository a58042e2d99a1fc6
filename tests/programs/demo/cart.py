class Cart:
    def __init__(self, prices, discount_percent):
        self.prices = prices
        self.discount_percent = discount_percent

    def total(self):
        return sum(self.prices) * (1 - self.discount_percent // 100)
