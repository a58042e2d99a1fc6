package clock

import (
	"fmt"
	"testing"
	"time"
)

func TestNap(t *testing.T) {
	time.Sleep(100 * time.Millisecond) // @nap
}

func TestEndless(t *testing.T) {
	time.Sleep(100 * time.Millisecond) // @endless
	fmt.Println("still in time")
	time.Sleep(time.Hour)
}
