#!/usr/bin/env bash
# Makes the npm package and the MCP bundle of a binary for this system, and of those for other systems.
# Nothing is published.
#
#     pack.sh BINARY FOLDER [PLATFORM-ARCH=BINARY...]     with Node's names, such as win32-x64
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
install -D "$binary" "$stage/bundle/server/mcp-debugger"
sed "s/VERSION/$version/" "$here/manifest.json" >"$stage/bundle/manifest.json"

for other in "${@:3}"; do
    system=${other%%=*}
    path=$system/mcp-debugger
    [[ $system != win32-* ]] || path+=.exe
    install -D "${other#*=}" "$stage/npm/bin/$path"
    # A bundle cannot choose by processor.
    [[ $system != linux-* ]] || continue
    install -D "${other#*=}" "$stage/bundle/server/$path"
    node - "$stage/bundle/manifest.json" "${system%-*}" "$path" <<'JS'
const [file, platform, path] = process.argv.slice(2);
const manifest = require(file);
(manifest.server.mcp_config.platform_overrides ??= {})[platform] = { command: `\${__dirname}/server/${path}` };
manifest.compatibility.platforms.push(platform);
require('node:fs').writeFileSync(file, JSON.stringify(manifest, null, 2));
JS
done

npm pack --loglevel=error --pack-destination "$out" "$stage/npm"
mcpb validate "$stage/bundle/manifest.json"
mcpb pack "$stage/bundle" "$out/mcp-debugger-$version.mcpb" >/dev/null
