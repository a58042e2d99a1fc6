class Item:
    def __init__(self, name, price):
        self.name = name
        self.price = price


class Cart:
    def __init__(self, items, discount):
        self.items = items
        self.discount = discount

    def total(self):
        gross = sum(item.price for item in self.items)  # @total
        if gross < 0:
            raise ValueError("negative total")
        return gross - self.discount / 4
