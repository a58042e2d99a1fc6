package race

import (
	"sync"
	"testing"
)

func TestCount(t *testing.T) {
	count, step := 0, 2
	var group sync.WaitGroup
	for range 2 {
		group.Add(1)
		go func() {
			defer group.Done()
			count += step // @race
		}()
	}
	group.Wait()
}
