package stock

func Left(count, sold int) int {
	if sold > count {
		return count - sold // @oversold
	}
	return count - sold
}
