package sizes

func twice(n int) int {
	return n % 13 * 2
}

type size int

func (s size) String() string {
	return "a size"
}

func label() string {
	return "sizes"
}
