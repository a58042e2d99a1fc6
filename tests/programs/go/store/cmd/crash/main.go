package main

import (
	"errors"
	"fmt"
	"os"
)

type missing struct{ id int }

func (m missing) Error() string { return fmt.Sprint("no item ", m.id) }

func closeUp() {
	panic("cannot close") // @close
}

func main() {
	if os.Args[1] == "twice" {
		defer closeUp()
	}
	err := fmt.Errorf("save: %w", errors.Join(errors.New("disk full"), missing{7}))
	panic(err) // @save
}
