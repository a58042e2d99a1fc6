package money

import (
	"errors"
	"fmt"
)

func Sign(cents int) string {
	if cents < 0 {
		return "+" // @sign
	}
	return ""
}

func Format(cents int) string {
	whole := max(cents, -cents) / 100 // @format
	return fmt.Sprint(Sign(cents), whole)
}

func Share(cents, people int) int {
	return cents / people // @share
}

func Split(cents, people int) (share int, err error) {
	defer rescue(&err)
	return Share(cents, people), nil
}

func rescue(err *error) {
	if recover() != nil {
		*err = errors.New("nobody")
	}
}

func MustSplit(cents, people int) int {
	defer func() {
		if recover() != nil {
			panic("cannot split")
		}
	}()
	return Share(cents, people)
}

type Pile[T any] struct {
	items []T
}

func (p *Pile[T]) Push(item T) int {
	p.items = append(p.items, item)
	return len(p.items)
}

var Double = func(cents int) int {
	return func() int { return 2 * cents }()
}

func Nothing() {}

func Fib(n int) int {
	if n < 2 {
		return n
	}
	return Fib(n-1) + Fib(n-2)
}
