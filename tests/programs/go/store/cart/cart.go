package cart

import "fmt"

const Dozen = 12

type Cart struct{ Items []int }

func (c Cart) Total() int {
	sum := 0
	for _, item := range c.Items {
		sum += item
	}
	return sum // @total
}

func (c *Cart) Add(item int) int {
	c.Items = append(c.Items, item)
	return len(c.Items)
}

func Load(name string) error {
	return fmt.Errorf("load %s: missing", name)
}
