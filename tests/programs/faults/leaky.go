package main

import "strings"

type Account struct{ User, Password string }

func connect(password string) []any {
	note := "ghp_" + strings.Repeat("Zq"+"7Xw", 8)
	account := Account{"ada", password}
	padded := strings.Repeat(".", 70) + note + strings.Repeat(".", 2000)
	return []any{note, account, padded} // @inside
}

func main() {
	connect("Zq" + "7Xw-pass")
}
