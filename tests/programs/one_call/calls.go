package main

import (
	"fmt"
	"os"
	"strconv"
)

var balance = 100

func discount(price int, percent int) int {
	cut := price * percent / 100 // cut
	if percent > 50 {            // branch
		cut = price
	}
	result := price - cut // result
	return result
}

func total(count int) int {
	acc := 0
	for i := 0; i < count; i++ {
		acc += i // add
	}
	return acc
}

func fact(n int) int {
	if n <= 1 {
		return 1
	}
	rest := fact(n - 1)
	return n * rest
}

func spend(amount int) int {
	if amount == 3 {
		balance = balance - 30 // write
	}
	return amount
}

func main() {
	percent, _ := strconv.Atoi(os.Args[1])
	price := discount(200, percent)
	acc := total(60)
	product := fact(4)
	for amount := 0; amount < 5; amount++ {
		spend(amount) // spend
	}
	fmt.Println(price, acc, product, balance)
}
