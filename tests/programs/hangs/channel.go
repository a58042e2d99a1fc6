package main

import (
	"fmt"
	"time"
)

func worker(jobs chan int) {
	<-jobs
}

func main() {
	jobs := make(chan int)
	for i := 0; i < 3; i++ {
		go worker(jobs)
	}
	fmt.Println("stuck")
	time.Sleep(time.Hour)
}
