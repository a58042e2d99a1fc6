package cart

import "testing"

func TestTotal(t *testing.T) {
	cart := Cart{[]int{1}}
	cart.Add(2)
	err := Load("x")
	if got := cart.Total(); got != 4 {
		t.Errorf("got %d, want 4 (%v)", got, err) // @first
		t.Errorf("and again")                     // @second
		t.FailNow()
	}
}
