package cart

import "testing"

func TestEmpty(t *testing.T) {
	t.Log("only a note")
	if (&Cart{}).Total() != 0 {
		t.Fatal("not empty")
	}
}

func TestDiscount(t *testing.T) {
	t.Run("five", func(t *testing.T) {
		c := Cart{Prices: []int{10, 20}, Discount: 5}
		got := c.Total()
		if got != 20 {
			t.Errorf("got %d, want 20", got) // @wrong
		}
	})
}

func TestNil(t *testing.T) {
	var c *Cart
	c.Total()
}
