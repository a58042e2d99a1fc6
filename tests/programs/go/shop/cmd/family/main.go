// Starts itself and other programs.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

func report(command *exec.Cmd) {
	output, _ := command.CombinedOutput()
	fmt.Printf("%s (%v)\n", strings.TrimSpace(string(output)), command.ProcessState)
}

func greet(name string) {
	fmt.Println("hello", name) // @greet
}

func main() {
	switch os.Args[1] {
	case "self":
		greet("parent")
		child := exec.Command("/proc/self/exe", "child", "two words")
		child.Args[0], child.Env = "renamed", []string{"ONLY=this"}
		report(child)
		report(exec.Command("sh", "-c", "echo shell; exit 4"))
		report(exec.Command(os.Args[0], "replace"))
		os.Exit(7)
	case "child":
		greet(os.Args[2])
		fmt.Println(os.Args[0], os.Environ())
		os.Exit(3)
	case "replace":
		syscall.Exec("/bin/sh", []string{"sh", "-c", "echo replaced"}, nil)
	case "others":
		for _, program := range os.Args[2:] {
			report(exec.Command(program, "steps"))
		}
	case "pair":
		for _, name := range []string{"ann", "bob"} {
			child := exec.Command(os.Args[0], "child", name)
			child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			go report(child)
		}
		time.Sleep(time.Hour)
	}
}
