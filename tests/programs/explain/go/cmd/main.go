package main

import (
	"os"
	"strconv"

	"example.com/shop"
)

func main() {
	percent, _ := strconv.Atoi(os.Args[1])
	weight, _ := strconv.Atoi(os.Args[2])
	got := shop.Checkout(300, percent, weight)
	os.Exit(map[bool]int{true: 0, false: 1}[got == 305-3*percent])
}
