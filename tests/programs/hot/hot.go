package main

import (
	"fmt"
	"syscall"
)

func step(n int) int {
	if n < 0 {
		return -1 // @unreached
	}
	if n%2 == 0 {
		return n / 2
	}
	return 3*n + 1
}

func chain(n int) int {
	count := 0
	for ; n != 1; count++ {
		n = step(n)
	}
	return count
}

func cpu() float64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

func main() {
	start, longest := cpu(), 0
	for n := 1; n < 500000; n++ {
		if length := chain(n); length > longest {
			longest = length
		}
	}
	fmt.Printf("longest=%d CPU=%f\n", longest, cpu()-start)
}
