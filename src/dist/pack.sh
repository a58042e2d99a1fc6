#!/usr/bin/env bash
# Makes the npm package and the MCP bundle of a binary for this system, and of one for 64-bit Windows if given.
# Nothing is published.
#
#     pack.sh BINARY FOLDER [WINDOWS_BINARY]
set -euo pipefail

binary=$(realpath "$1")
out=$(realpath "$2")
windows=${3:-}
here=$(cd "$(dirname "$0")" && pwd)
tools=${XDG_CACHE_HOME:-$HOME/.cache}/mcp-debugger-tools
PATH=$tools/node22/bin:$tools/mcpb/node_modules/.bin:$PATH
version=$("$binary" --version | cut -d' ' -f2)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

install -D "$binary" "$stage/npm/bin/$(node -p 'process.platform + "-" + process.arch')/mcp-debugger"
install "$here/launcher.cjs" "$stage/npm/"
sed "s/VERSION/$version/" "$here/package.json" >"$stage/npm/package.json"
[[ -z $windows ]] || install -D "$windows" "$stage/npm/bin/win32-x64/mcp-debugger.exe"
npm pack --loglevel=error --pack-destination "$out" "$stage/npm"

install -D "$binary" "$stage/bundle/server/mcp-debugger"
sed "s/VERSION/$version/" "$here/manifest.json" >"$stage/bundle/manifest.json"
if [[ -n $windows ]]; then
    install "$windows" "$stage/bundle/server/mcp-debugger.exe"
    node - "$stage/bundle/manifest.json" <<'JS'
const manifest = require(process.argv[2]);
const { mcp_config: config } = manifest.server;
config.platform_overrides = { win32: { command: `${config.command}.exe` } };
manifest.compatibility.platforms.push('win32');
require('node:fs').writeFileSync(process.argv[2], JSON.stringify(manifest, null, 2));
JS
fi
mcpb validate "$stage/bundle/manifest.json"
mcpb pack "$stage/bundle" "$out/mcp-debugger-$version.mcpb" >/dev/null
