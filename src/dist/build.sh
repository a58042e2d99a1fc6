#!/usr/bin/env bash
# Builds the smallest binary for a target, with the `rust-src` toolchain, and copies it to a path.
# Zig links those for macOS and for musl.
#
#     build.sh TARGET PATH
set -euo pipefail

tools=${XDG_CACHE_HOME:-$HOME/.cache}/mcp-debugger-tools
folder=${CARGO_TARGET_DIR:-$(dirname "$0")/../../target}/smallest
name=mcp-debugger
build=build
case $1 in
*-darwin) build=zigbuild ;;
*-musl) build=zigbuild flags="-C link-self-contained=no" ;;
*-linux-*)
    # With frame pointers the tables for unwinding are shorter. --icf needs LLD, Rust's default on x86-64 Linux.
    flags="-C target-feature=+crt-static -C relocation-model=static -C force-frame-pointers=yes"
    flags+=" -C link-arg=-Wl,--icf=all,-O2"
    ;;
*-windows-*) name+=.exe ;;
esac

# The standard library is built too, for size and without the reader of symbols for backtraces, which a stripped binary
# cannot use. Trimmed paths keep the builder's folders out of the binary. Neither is a stable feature of Cargo.
PATH=$tools/conda/cross-rust/bin:$PATH:$tools/zig/bin CARGO_ZIGBUILD_PYTHON_PATH=$tools/zig/bin/python \
    RUSTC_BOOTSTRAP=1 RUSTFLAGS=${flags:-} CARGO_PROFILE_RELEASE_TRIM_PATHS=all cargo "$build" --locked --release -Ztrim-paths \
    -Zbuild-std=std,panic_unwind -Zbuild-std-features=panic-unwind,optimize_for_size --target "$1" --target-dir "$folder"
install -D "$folder/$1/release/$name" "$2"
