package main

import (
	"fmt"
	"unsafe"
)

var directory [1]uintptr

// It reads as a map with one entry, whose table is missing.
var brokenMap = [8]uintptr{1, 0, uintptr(unsafe.Pointer(&directory)), 1}

func litter() {
	var stack [64]uintptr
	for i := range stack {
		stack[i] = uintptr(unsafe.Pointer(&brokenMap))
	}
}

func index(words []string) map[string]int {
	places := map[string]int{}
	for place, word := range words {
		places[word] = place
	}
	return places
}

func both(words []string) int {
	litter()
	return len(index(words))
}

func main() {
	fmt.Println(both([]string{"a", "b"}))
}
