package main

import (
	"fmt"
	"os"

	"example.com/store/cart"
)

var version = "none"

func main() {
	var first, second int
	fmt.Scan(&first, &second)
	total := cart.Cart{Items: []int{first, second}}.Total()
	fmt.Println(total, version, os.Args[1:]) // @print
}
