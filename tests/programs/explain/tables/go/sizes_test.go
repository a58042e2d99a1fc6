package sizes

import "testing"

func TestTwice(t *testing.T) {
	for _, n := range []int{1, 2, 13, 4, 5, 6} {
		if got := twice(n); got != n+n {
			t.Errorf("got %v", size(got))
		}
	}
	t.Log(label())
}
