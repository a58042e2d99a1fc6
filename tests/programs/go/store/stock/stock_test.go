package stock

import (
	"testing"

	"example.com/store/cart"
)

func TestOversold(t *testing.T) {
	if got := Left(1, 3); got != 0 {
		t.Fatalf("got %d", got) // @negative
	}
}

func TestLast(t *testing.T) {
	order := cart.Cart{Items: []int{5, 6}}
	t.Log(order.Items[order.Total()]) // @index
}
