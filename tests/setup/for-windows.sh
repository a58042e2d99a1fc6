#!/usr/bin/env bash
# Runs a Cargo command for 64-bit Windows, with the `mingw` toolchain. What it builds goes to target/windows.
#
#     for-windows.sh COMMAND [OPTION...]
set -euo pipefail

tools=${XDG_CACHE_HOME:-$HOME/.cache}/mcp-debugger-tools
target=${CARGO_TARGET_DIR:-$(dirname "$0")/../../target}/windows
# Building the standard library is not a stable feature of Cargo.
PATH=$tools/conda/cross-rust/bin:$PATH RUSTC_BOOTSTRAP=1 exec cargo "$1" -Zbuild-std=std,panic_unwind \
    --target x86_64-pc-windows-gnu --target-dir "$target" "${@:2}"
