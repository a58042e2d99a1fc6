package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

type Node struct {
	value int
	next  *Node
}

func show(label string, level int, numbers []int, xs []int, tree *Node) {
	numbers = append(numbers, xs...)
	for ; tree != nil; tree = tree.next {
		numbers = append(numbers, tree.value)
	}
	fmt.Println(label, level, strings.Trim(fmt.Sprint(numbers), "[]"))
}

FUNCTIONS

func attempt(n int, xs []int, tree *Node) {
	defer func() {
		if recover() != nil {
			fmt.Println("failed")
		}
	}()
	fmt.Println(drive(n, 7, xs, treeLEVEL))
}

func main() {
	n, _ := strconv.Atoi(os.Args[1])
	hidden, _ := strconv.Atoi(os.Args[2])
	xs := make([]int, 300)
	for index := range xs {
		xs[index] = index % 97
	}
	var tree *Node
	for _, value := range []int{6, hidden, 4, 3, 2, 1, 0} {
		tree = &Node{value, tree}
	}
	xs[200] = hidden
	for turn := 0; turn < 2; turn++ {
		attempt((n+turn*31)%97, xs, tree)
	}
}
