#!/bin/sh
echo 3 4 | go run -ldflags '-X main.version=1.2' ./cmd/sum -timeout 'a b' --c
