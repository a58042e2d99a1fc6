#!/usr/bin/env bash
# Checks that a binary is static, under 6 MB, and debugs in an empty environment.
set -euo pipefail

binary=$(realpath "$1")
fail() {
    echo "$binary $1" >&2
    exit 1
}

size=$(wc -c <"$binary")
((size < 6000000)) || fail "has $size bytes, over 6 MB"
headers=$(readelf --program-headers "$binary")
[[ $headers != *INTERP* ]] || fail "is not static"
reply=$(env -i "$binary" call debug_command '{"command":"/etc/passwd","language":"mock","stopOnEntry":true}') || true
[[ $reply == *'"state":"paused"'* ]] || fail "cannot debug in an empty environment: $reply"
echo "$binary: static, $size bytes"
