#!/usr/bin/env bash
# Finds the bug behind a failing test with one command.
set -euo pipefail

server=$(realpath "$1")
tools=${XDG_CACHE_HOME:-$HOME/.cache}/mcp-debugger-tools
export PATH=$tools/venv/bin:$PATH PYTHONDONTWRITEBYTECODE=1 PYTEST_ADDOPTS='-p no:cacheprovider'
cd "$(dirname "$0")/../programs/demo"

echo '$ mcp-debugger why -- pytest -q'
answer=$("$server" why -- pytest -q </dev/null) || true
echo "$answer"
if [[ $answer != *'1. discount  cart.py:14'* ]]; then
    echo "The demo should have named the function with the bug." >&2
    exit 1
fi
