package main

import (
	"errors"
	"fmt"
	"os"
	"sort"
	"strings"
	"sync"
	"syscall"
	"time"

	"example.com/shop/cart"
)

type node struct {
	name string
	next *node
}

func divide(a, b int) (int, error) {
	if b == 0 {
		return 0, errors.New("division by zero")
	}
	return a / b, nil
}

func values() {
	ages := map[string]int{"ada": 36}
	list := &node{"a", &node{"b", nil}}
	var none *node
	var trap any = none
	var empty []int
	_, err := divide(1, 0)
	queue := make(chan int, 3)
	queue <- 1
	big := make([]int, 1_000_000)
	for i := range big {
		big[i] = i * 2
	}
	squares := map[int]int{}
	for i := 0; i < 300; i++ {
		squares[i] = i * i
	}
	long := strings.Repeat("x", 100_000) + "end"
	word := strings.ToLower("BEFORE")
	fmt.Println(len(ages), list.name, trap == nil, empty, err, len(big), len(squares), len(long), word) // @values
}

func steps() {
	names := []string{"b", "a"}
	sort.Strings(names)         // @sort
	quotient, _ := divide(9, 2) // @divide
	fmt.Println(names, quotient, cart.Largest(1, 2), cart.Largest("a", "b"), (&cart.Cart{Prices: []int{3}}).Total())
}

func workers() {
	var all sync.WaitGroup
	start := make(chan bool)
	for id := 0; id < 8; id++ {
		all.Add(1)
		go func() {
			defer all.Done()
			<-start
			for pass := 0; pass < 25; pass++ {
				_ = fmt.Sprint(id, pass) // @work
			}
		}()
	}
	close(start)
	all.Wait()
}

func consume(jobs chan int) {
	<-jobs // @consume
}

var balance int

func withdraw() {
	balance -= 30 // @withdraw
}

func main() {
	switch os.Args[1] {
	case "values":
		values()
	case "steps":
		steps()
	case "workers":
		workers()
	case "hang":
		go consume(make(chan int))
		fmt.Println("hanging")
		time.Sleep(time.Hour)
	case "deadlock":
		consume(make(chan int))
	case "watch":
		balance = 100
		done := make(chan bool) // @watch
		go func() { withdraw(); done <- true }()
		<-done
	case "index":
		items := []int{1, 2}
		fmt.Println(items[len(os.Args)]) // @index
	case "killed":
		syscall.Kill(os.Getpid(), syscall.SIGKILL)
	case "beat":
		for beat := 0; beat < 10_000; beat++ {
			os.WriteFile(os.Args[2], []byte(fmt.Sprint(beat)), 0o600) // @beat
			time.Sleep(20 * time.Millisecond)
		}
	}
}
