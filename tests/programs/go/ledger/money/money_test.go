package money

import "testing"

func TestShare(t *testing.T) {
	if Share(6, 3) != 2 {
		t.Fail()
	}
}
