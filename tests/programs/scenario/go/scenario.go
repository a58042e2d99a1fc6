package main

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

type Point struct{ x, y int }

func add(a int, b int) int { // @head
	result := a + b // @add
	return result   // @return
}

func squares(passes int) {
	total := 0
	last := 0
	for i := 0; i < passes; i++ {
		square := i * i % 1000     // @square
		total = add(total, square) // @call
		last = total               // @after
	}
	fmt.Printf("total=%d\n", last)
}

func values() {
	count, _ := strconv.Atoi("42") // Even with -N, the compiler would pass a literal straight to Printf.
	ratio := 2.5
	name := "héllo"
	numbers := []int{10, 20, 30}
	point := Point{31, 47}
	if count < 0 { // @values
		fmt.Println(ratio, name, numbers, point) // @dead
	}
	fmt.Printf("count=%d\n", count)
}

func crash(code int) {
	panic(fmt.Sprintf("bad code %d", code)) // @crash
}

func spin() {
	ticks := 0
	fmt.Printf("pid=%d\n", os.Getpid())
	for ticks < 60000 {
		ticks += 1 // @tick
		time.Sleep(10 * time.Millisecond)
	}
}

func main() {
	switch os.Args[1] {
	case "squares":
		passes, _ := strconv.Atoi(os.Args[2])
		squares(passes)
	case "values":
		values()
	case "crash":
		crash(13)
	case "spin":
		spin()
	case "greet":
		var line string
		fmt.Scanln(&line)
		fmt.Println("hello", line)
	case "output":
		fmt.Print("one\nhéllo 世界\nno newline")
		fmt.Fprint(os.Stderr, "two\n")
	default:
		os.Exit(7)
	}
}
