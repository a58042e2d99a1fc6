#!/usr/bin/env bash
# Builds the server and tests/windows for Windows, and runs them under Wine. With arguments, runs only those tests.
set -euo pipefail

cd "$(dirname "$0")/../.."
export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}
tools=$XDG_CACHE_HOME/mcp-debugger-tools
export WINEPREFIX=$tools/wine WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml,winedbg.exe=" LC_ALL=C.UTF-8
export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine CI=true CARGO_INCREMENTAL=1
unset DISPLAY WAYLAND_DISPLAY
# This ends the processes of our own prefix only.
trap 'wineserver --kill || true' EXIT

if [[ ! -e $WINEPREFIX/complete ]]; then
    wine wineboot --init
    wine winecfg -v win10
    # Rust's standard library needs one function that Wine 8 lacks.
    x86_64-w64-mingw32-gcc -shared -x c - -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" <<'C'
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T count) { return SystemFunction036(bytes, count); }
C
    touch "$WINEPREFIX/complete"
fi

run() {
    # Building the standard library is not a stable feature of Cargo.
    PATH=$tools/conda/cross-rust/bin:$PATH RUSTC_BOOTSTRAP=1 cargo test --locked -Zbuild-std=std,panic_unwind \
        --target x86_64-pc-windows-gnu --target-dir "${CARGO_TARGET_DIR:-target}/windows" \
        --test windows -- --test-threads=1 "$@"
}

if (($#)); then
    run "$@"
else
    # Windows' javac refuses the odd path itself, and under Wine a JVM takes minutes for thousands of stops.
    run commands:: languages:: lifetime:: scenarios::{python,debugpy,javascript,java}:: \
        --skip=java::{odd_source,condition,logpoints}
    TESTS_OVER_SSE=1 run lifetime:: scenarios::{python,javascript}:: explains_a_failing_test
fi
