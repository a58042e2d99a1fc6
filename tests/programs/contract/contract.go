package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"
)

type Node struct {
	value int
	next  *Node
}

func add(a int, b int) int { // @head result
	result := a + b
	return result
}

func rules() {
	total := 0
	for i := 0; i < 9; i++ {
		flag := i == 5
		total = add(total, i) // @shared
		runtime.KeepAlive(flag)
	}
	if total < 0 {
		fmt.Println("negative") // @dead
	}
	fmt.Printf("total=%d\n", total)
}

func values(count int) int {
	text := "q\"\n" + strings.Repeat("é", 5) + strings.Repeat("x", 19992)
	numbers := make([]int, 1000)
	table := map[int]int{}
	for key := range numbers {
		numbers[key] = 1000 + key
		table[key] = key + 5000
	}
	ring := &Node{value: 7}
	ring.next = ring
	texts := []string{text}
	result := count + len(numbers) // @values
	runtime.KeepAlive([]any{table, ring, texts})
	return result
}

func spin(limit int) {
	ticks := 0
	for ticks < limit {
		ticks += 1 // @tick
		time.Sleep(10 * time.Millisecond)
	}
}

func main() {
	if os.Args[1] == "rules" {
		rules()
	} else {
		limit := values(59000)
		spin(limit)
	}
}
