package books

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"

	"example.com/check"
	"example.com/ledger/money"
)

var rows = []struct {
	name  string
	cents int
	want  string
}{{"zero", 0, "0"}, {"one", 100, "1"}, {"debt", -200, "-2"}, {"many", 900, "9"}}

func TestTable(t *testing.T) {
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			got := money.Format(row.cents)
			check.Equal(t, row.want, got) // @table
		})
	}
	t.Run("later", func(t *testing.T) { t.Skip() })
}

func TestParallel(t *testing.T) {
	t.Parallel()
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			check.Equal(t, row.want, money.Format(row.cents))
		})
	}
}

// Every row formats while all four are running.
func TestOverlap(t *testing.T) {
	var started, formatted sync.WaitGroup
	started.Add(len(rows))
	formatted.Add(len(rows))
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			started.Done()
			started.Wait()
			got := make(chan string)
			go func() { got <- money.Format(row.cents) }()
			text := <-got
			formatted.Done()
			formatted.Wait()
			check.Equal(t, row.want, text)
		})
	}
}

func TestPanic(t *testing.T) {
	for _, people := range []int{2, 0} {
		t.Run(fmt.Sprint(people), func(t *testing.T) {
			money.Share(10, people)
		})
	}
}

func TestUnwinding(t *testing.T) {
	money.Split(10, 0)
	func() {
		defer func() { recover() }()
		money.MustSplit(10, 0)
	}()
	money.Nothing()
	t.Skip()
}

func TestKinds(t *testing.T) {
	var numbers interface{ Push(int) int } = &money.Pile[int]{}
	numbers.Push(money.Double(4))
	numbers.Push(9)
	new(money.Pile[string]).Push("a")
}

func TestHot(t *testing.T) {
	money.Fib(27)
}

func TestUnchanged(t *testing.T) {
	check.Equal(t, "", testing.CoverMode())
}

func TestHelperProcess(t *testing.T) {
	if os.Getenv("LEDGER_HELPER") != "" {
		fmt.Print(money.Format(-200))
		os.Exit(0)
	}
}

func TestChild(t *testing.T) {
	child := exec.Command(os.Args[0], "-test.run=TestHelperProcess")
	child.Env = append(os.Environ(), "LEDGER_HELPER=1")
	got, _ := child.CombinedOutput()
	check.Equal(t, "-2", string(got))
}

func Example_credit() {
	fmt.Println(money.Format(300))
	// Output: 3
}

func Example_debt() {
	fmt.Println(money.Format(-300))
	// Output: -3
}
