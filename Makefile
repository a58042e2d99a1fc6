# docs/development.md describes these targets.

TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/mcp-debugger-tools
TARGET := $(or $(CARGO_TARGET_DIR),target)
HOST = $(shell rustc --print host-tuple)
SETUP := tests/setup/toolchains.sh

.PHONY: build setup test soak lint demo bench bugs dist check-install

build:
	cargo build --locked

setup: build
	$(SETUP)

# Tests spend a quarter of their time waiting, so one more runs than there are cores.
test: export RUST_TEST_THREADS ?= $(shell expr $$(nproc) + 1)
test: setup
	cargo test --locked --no-fail-fast
	TESTS_PYTHON=python314 cargo test --locked --test it -- python:: debugpy::

soak: setup
	$(SETUP) suites cpython-tests node12 node18 node24 bun deno gradle dotnet dotnet6
	TESTS_AS_MACOS=1 cargo test --locked --test it -- scenarios:: --skip scenarios::gdb::
	TESTS_PLAIN_LLDB=1 cargo test --locked --test it -- scenarios::c:: scenarios::cpp:: scenarios::rust::
	TESTS_NODE=node24 cargo test --locked --test it -- javascript:: --skip the_later_passes_of_a_loop
	TESTS_PYTHON=python314 cargo test --locked --test it -- --ignored python::soak suites::soak_pypi
	cargo test --locked --test it -- --ignored faults:: ::soak

lint:
	$(SETUP) venv node22 npm java rubocop shellcheck cross-rust
	tests/setup/lint.sh

.PHONY: check-windows
check-windows:
	$(SETUP) mingw wine windows-python windows-node22 windows-java
	tests/setup/check-windows.sh

.PHONY: check-yama
check-yama: build
	$(SETUP) cc lldb gdb go venv guest
	tests/setup/check-yama.sh

demo: build
	$(SETUP) venv
	tests/setup/demo.sh "$(TARGET)/debug/mcp-debugger"

# The benchmark compares long traces with this release's.
FIRST_RELEASE := $(TOOLS)/c934111/target/release/mcp-debugger
$(FIRST_RELEASE):
	mkdir -p "$(TOOLS)/c934111"
	git archive c934111 | tar -x -C "$(TOOLS)/c934111"
	cd "$(TOOLS)/c934111" && cargo build --locked --release --target-dir target

bench: setup $(FIRST_RELEASE)
	$(SETUP) suites
	cargo build --locked --release
	env -u PYTHONDONTWRITEBYTECODE "$(TOOLS)/venv/bin/python" tests/bench/main.py "$(TARGET)/release/mcp-debugger" $(ARGS)

bugs: setup
	$(if $(CLONES),,$(error Give CLONES=FOLDER, as docs/accuracy.md describes))
	PYTHONPATH=tests/bench "$(TOOLS)/venv/bin/python" tests/bench/bugs/accuracy.py \
		"$(TARGET)/debug/mcp-debugger" "$(CLONES)" $(ARGS)

DIST := $(TARGET)/dist
DIST_WINDOWS := $(DIST)/mcp-debugger.exe
DIST_MACOS := $(DIST)/mcp-debugger-macos-arm64
DIST_ARM64 := $(DIST)/mcp-debugger-linux-arm64
dist:
	$(SETUP) rust-src node22 mcpb $(if $(WINDOWS),mingw) $(if $(MACOS)$(ARM64),zig)
	src/dist/build.sh $(HOST) "$(DIST)/mcp-debugger"
	tests/setup/check-dist.sh "$(DIST)/mcp-debugger"
	$(if $(WINDOWS),src/dist/build.sh x86_64-pc-windows-gnu "$(DIST_WINDOWS)")
	$(if $(MACOS),src/dist/build.sh aarch64-apple-darwin "$(DIST_MACOS)")
	$(if $(ARM64),src/dist/build.sh aarch64-unknown-linux-musl "$(DIST_ARM64)")
	src/dist/pack.sh "$(DIST)/mcp-debugger" "$(DIST)" $(if $(WINDOWS),"win32-x64=$(DIST_WINDOWS)") \
		$(if $(MACOS),"darwin-arm64=$(DIST_MACOS)") $(if $(ARM64),"linux-arm64=$(DIST_ARM64)")

check-install: build
	$(SETUP) python node22 mcpb
	cargo test --locked --test it packaging -- --include-ignored --test-threads=1
