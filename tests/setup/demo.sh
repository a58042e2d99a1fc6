#!/usr/bin/env bash
# Debugs a failing test with one tool call, and prints the call and its reply.
set -euo pipefail

server=$(realpath "$1")
tools=${XDG_CACHE_HOME:-$HOME/.cache}/mcp-debugger-tools
export PATH=$tools/venv/bin:$PATH PYTHONDONTWRITEBYTECODE=1
cd "$(dirname "$0")/../programs/demo"

arguments='{"command": "python -m pytest -q -p no:cacheprovider"}'
echo "\$ mcp-debugger call debug_command '$arguments'"
reply=$("$server" call debug_command "$arguments") || true
python -m json.tool --indent 2 --no-ensure-ascii <<<"$reply"
if [[ $reply != *'assert 25 == 20'* ]]; then
    echo "The demo should have stopped at the failed assertion." >&2
    exit 1
fi
