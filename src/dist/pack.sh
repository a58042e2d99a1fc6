#!/usr/bin/env bash
# Makes the npm package and the MCP bundle of a binary for this system. Nothing is published.
#
#     pack.sh BINARY FOLDER
set -euo pipefail

binary=$(realpath "$1")
out=$(realpath "$2")
here=$(cd "$(dirname "$0")" && pwd)
tools=${XDG_CACHE_HOME:-$HOME/.cache}/mcp-debugger-tools
PATH=$tools/node22/bin:$tools/mcpb/node_modules/.bin:$PATH
version=$("$binary" --version | cut -d' ' -f2)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

install -D "$binary" "$stage/npm/bin/$(node -p 'process.platform + "-" + process.arch')/mcp-debugger"
install "$here/launcher.cjs" "$stage/npm/"
sed "s/VERSION/$version/" "$here/package.json" >"$stage/npm/package.json"
npm pack --loglevel=error --pack-destination "$out" "$stage/npm"

install -D "$binary" "$stage/bundle/server/mcp-debugger"
sed "s/VERSION/$version/" "$here/manifest.json" >"$stage/bundle/manifest.json"
mcpb validate "$stage/bundle/manifest.json"
mcpb pack "$stage/bundle" "$out/mcp-debugger-$version.mcpb" >/dev/null
