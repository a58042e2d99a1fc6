package words

import (
	"testing"

	"example.com/store/stock"
)

func TestLeft(t *testing.T) {
	if stock.Left(3, 1) != 2 || testing.CoverMode() != "" {
		t.Fail()
	}
}
