test:
	go test -timeout 30s -ldflags "-s -w" -coverprofile=/dev/null ./stock -run Oversold
