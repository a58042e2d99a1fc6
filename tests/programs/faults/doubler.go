// A program to attach to: it answers each line of stdin.
package main

import (
	"fmt"
	"syscall"
)

func main() {
	const setPtracer, anyProcess = 0x59616d61, ^uintptr(0)
	syscall.RawSyscall(syscall.SYS_PRCTL, setPtracer, anyProcess, 0)
	fmt.Println(0)
	for {
		var number int
		if _, err := fmt.Scan(&number); err != nil {
			return
		}
		answer := number * 2
		fmt.Println(answer) // @answer
	}
}
