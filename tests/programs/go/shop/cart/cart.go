package cart

type Cart struct {
	Prices   []int
	Discount int
}

func (c *Cart) Total() int {
	total := 0
	for _, price := range c.Prices {
		total = add(total, price)
	}
	return total - c.Discount // @total
}

// The runtime has several functions with this name.
func add(a, b int) int {
	return a + b
}

func Largest[T int | string](a, b T) T {
	if a > b {
		return a
	}
	return b
}
