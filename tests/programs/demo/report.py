RATES = {"eu": 0.2, "uk": 0.1}


def lookup(zone):
    return RATES.get(zone, float("nan"))


def tax(amount, zone):
    return amount * lookup(zone)


def total(orders):
    return sum([tax(amount, zone) for amount, zone in orders])


print(total([(10, "eu"), (20, "us"), (30, "uk")]))
