#!/usr/bin/env bash
# Runs every linter, and fails at the end if any did. The programs that tests debug are wrong on purpose, and left out.
set -uo pipefail

cd "$(dirname "$0")/../.." || exit
tools=${XDG_CACHE_HOME:-$HOME/.cache}/mcp-debugger-tools
modules=$tools/npm/node_modules
PATH=$tools/bin:$tools/venv/bin:$tools/node22/bin:$modules/.bin:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
failed=()

check() {
    echo "lint: $*"
    "$@" || failed+=("$1")
}

# check_files FOLDERS EXTENSIONS COMMAND...: runs the command on the files that match.
check_files() {
    local folders files
    read -ra folders <<<"$1"
    mapfile -t files < <(find "${folders[@]}" -path tests/programs -prune -o -type f -print | grep -E "\.($2)$" | sort)
    shift 2
    echo "lint: $* (${#files[@]} files)"
    ((${#files[@]} == 0)) || "$@" "${files[@]}" || failed+=("$1")
}

# Clippy for the other systems takes a core while the rest run. It is another release of Rust, with a folder of its own.
PATH=$tools/conda/cross-rust/bin:$PATH cargo clippy --locked --target-dir "${CARGO_TARGET_DIR:-target}/other-systems" \
    --target x86_64-pc-windows-msvc --target aarch64-apple-darwin -- -D warnings >"$scratch/other-systems" 2>&1 &
other_systems=$!

check cargo fmt --check
check cargo clippy --locked --all-targets -- -D warnings
check_files "src tests" py ruff check --quiet
check_files src py mypy --strict --config-file tests/setup/mypy.ini --scripts-are-modules
check_files tests/bench py mypy --strict
NODE_PATH=$modules check_files "src tests" 'js|cjs|mjs' eslint --config tests/setup/eslint.config.cjs --max-warnings 0
check_files src 'js|cjs|mjs' tsc --noEmit --allowJs --checkJs --strict --skipLibCheck --target es2023 --lib es2023 \
    --module nodenext --typeRoots "$modules/@types" --types node
check_files src java javac -Xlint:all -Werror -encoding UTF-8 -d "$scratch"
check_files src rb rubocop --cache false --config tests/setup/rubocop.yml --format quiet
check_files "src tests" sh shellcheck .ci/run
echo "lint: cargo clippy for Windows and macOS"
wait "$other_systems" || failed+=(clippy-for-other-systems)
cat "$scratch/other-systems"

if ((${#failed[@]})); then
    echo "lint failed: ${failed[*]}" >&2
    exit 1
fi
