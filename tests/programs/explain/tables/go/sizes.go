package sizes

func twice(n int) int {
	return n % 13 * 2
}

func label() string {
	return "sizes"
}
