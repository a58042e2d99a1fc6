package shop

import "testing"

func expect(t *testing.T, got, want int) {
	if got != want {
		t.Errorf("got %d, want %d", got, want)
	}
}

func TestNoDiscount(t *testing.T) {
	expect(t, Checkout(100, 0, 1), 105)
}

func TestBigDiscountThreshold(t *testing.T) {
	expect(t, Checkout(100, 19, 1), 86)
}

func TestBigDiscount(t *testing.T) {
	small := Checkout(100, 10, 1)
	got := Checkout(300, 25, 1)
	if small != 95 || got != 230 {
		t.Errorf("got %d and %d, want 95 and 230", small, got) // @assert
	}
}

func TestSmallDiscount(t *testing.T) {
	expect(t, Checkout(200, 5, 1), 195)
}
