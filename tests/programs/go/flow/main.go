// Every way in which a call can go, and values that Delve alone shows wrongly.
package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"
)

type Shift struct {
	From time.Time
	Span time.Duration
}

type node struct {
	next *node
	tags map[string][]int
}

func recovers(early bool) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("recovered")
		}
	}()
	if early {
		return nil
	}
	var m map[string]int
	m["a"] = 1 // @panics
	return nil
} // @recovered

func doubled(n int) (result int) {
	defer func() { result *= 2 }()
	return n + 1
}

func leaves(early bool) {
	first := 1
	defer func() {}()
	second := first + 1
	if early { // @leaves
		return
	}
	third := second + 1
	_ = third
} // @left

func poke(xs []int, at int) int {
	xs[0] = 7 // @pokes
	return xs[at]
}

func fails(xs []int) int {
	done := false
	defer func() { done = true }()
	n := poke(xs, 5)
	fmt.Println(done)
	return n
}

func survives() (n int) {
	defer func() { recover() }()
	recovers(false)
	n = 1
	fails([]int{1})
	return 2
}

func scopes() int {
	y := 1
	for i := 0; i < 2; i++ {
		y := 2
		y++
	}
	m := map[string]int{
		"a": doubled(y) / 4, // @declaring
	}
	y += m["a"]
	return y
}

func callbacks(xs []int) (int, string, error) {
	go func() {}()
	sort.Slice(xs, func(i, j int) bool {
		return xs[i] < xs[j]
	})
	for x := range slices.Values(xs) {
		if x > 1 {
			return -x, "found", nil
		}
	}
	return 0, "", nil
}

func factorial(n int) int {
	if n == 0 {
		return 1
	}
	return n * factorial(n-1)
}

func hidden() float64 {
	xs := make([]int, 500)
	ring := &node{tags: map[string][]int{"k": {1}}}
	ring.next = &node{next: &node{next: ring, tags: map[string][]int{"k": {1}}}}
	xs[400] = -1
	ring.next.next.tags["k"][0] = 2
	return math.Copysign(0, float64(xs[400]))
}

func values() {
	shifts := []Shift{{time.Date(2024, 3, 9, 8, 30, 0, 5e6, time.UTC), 90 * time.Minute}}
	body := []byte("{\"name\": \"a text of more than twenty bytes\"}")
	raw := []byte{0, 255}
	broken := "a\xffb"
	zeros := []float64{0, math.Copysign(0, -1)}
	minute := time.Minute
	fmt.Println(shifts, body, raw, broken, zeros, minute) // @values
}

func branches(n int) int {
	if n > 0 {
		if n > 1 {
			n = 5
		} else {
			if n > 7 {
				return 0
			}
		}
	} else {
		n = 3
	}
	n++ // @joined
	return n
}

func outgrow(xs []int, p *int, depth int) {
	var room [100]int
	if depth > 0 {
		outgrow(xs, p, depth-1)
	}
	xs[0], *p = 8+room[0], 9
}

// Its arguments point into a stack that is given up after their last use.
func stale(xs []int, p *int, done chan bool) {
	outgrow(xs, p, 30)
	done <- true // @stale
}

func main() {
	done := make(chan bool)
	go func() {
		n := branches(0) + branches(1) + branches(2)
		stale([]int{1, 2}, &n, done)
	}()
	<-done
	values()
	recovers(false)
	fmt.Println(doubled(2), survives(), scopes(), factorial(3), hidden()) // @after
	leaves(true)
	callbacks([]int{2, 1})
	fails([]int{1})
}
