package shop

type Cart struct {
	price, percent int
}

func (c *Cart) Total() int {
	if c.percent == 0 {
		return c.price
	}
	return c.price - discount(c.price, c.percent)
}

func rate(percent int) int {
	return min(percent, 90) // @rate
}

func discount(price, percent int) int {
	if percent < 20 {
		return price * rate(percent) / 100
	}
	return price * (rate(percent) / 100) // @bug
}

func shipping(weight int) int {
	if weight < 0 {
		panic("negative weight") // @raise
	}
	return 5
}

func Checkout(price, percent, weight int) int {
	cart := Cart{price, percent}
	return cart.Total() + shipping(weight)
}
