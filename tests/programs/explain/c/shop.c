#include <assert.h>

struct cart {
    int price, percent;
};

static int rate(int percent) {
    return percent < 90 ? percent : 90;  // @rate
}

static int discount(int price, int percent) {
    if (percent < 20) {
        return price * rate(percent) / 100;
    }
    return price * (rate(percent) / 100);  // @bug
}

static int total(const struct cart *cart) {
    if (cart->percent == 0) {
        return cart->price;
    }
    return cart->price - discount(cart->price, cart->percent);
}

static int shipping(int weight) {
    if (weight < 0) {
        assert(!"negative weight");  // @raise
    }
    return 5;
}

int checkout(int price, int percent, int weight) {
    struct cart cart = {price, percent};
    int sum = total(&cart);
    return sum + shipping(weight);
}
