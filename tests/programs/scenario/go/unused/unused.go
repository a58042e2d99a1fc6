package unused

func Unused() int {
	return 1 // @unused
}
