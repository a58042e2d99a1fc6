package tax

import (
	"os"
	"testing"
)

func TestFolder(t *testing.T) {
	if _, err := os.Stat("tax_test.go"); err != nil {
		t.Fatal(err)
	}
}
