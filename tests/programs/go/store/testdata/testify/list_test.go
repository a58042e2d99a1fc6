package list

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestList(t *testing.T) {
	got := []int{1, 2}
	require.Equal(t, []int{1, 3}, got) // @equal
}
