#!/usr/bin/env bash
# Explains a failing test with one tool call, and prints the call and its reply.
set -euo pipefail

server=$(realpath "$1")
tools=${XDG_CACHE_HOME:-$HOME/.cache}/mcp-debugger-tools
export PATH=$tools/venv/bin:$PATH PYTHONDONTWRITEBYTECODE=1
cd "$(dirname "$0")/../programs/demo"

arguments='{"command": "python -m pytest -q -p no:cacheprovider"}'
echo "\$ mcp-debugger call explain_failure '$arguments'"
reply=$("$server" call explain_failure "$arguments") || true
python -m json.tool --indent 2 --no-ensure-ascii <<<"$reply"
if [[ $reply != *'"suspects":[{"function":"discount"'* ]]; then
    echo "The demo should have named the function with the bug." >&2
    exit 1
fi
