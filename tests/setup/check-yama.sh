#!/usr/bin/env bash
# Runs tests/it/yama.rs as a plain user, in an emulated machine with kernel.yama.ptrace_scope=1 and no network.
#
#     check-yama.sh [TEST...]
#
# The guest sees this machine's files and cannot change them. Emulation is slow, so the programs are built here.
set -euo pipefail

cd "$(dirname "$0")/../.."
tools=${XDG_CACHE_HOME:-$HOME/.cache}/mcp-debugger-tools
guest=$tools/guest
PATH=$tools/bin:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
programs=$scratch/programs
initramfs=$scratch/initramfs
(($#)) || set -- yama::

tests=$(cargo test --locked --test it --no-run --message-format=json-render-diagnostics |
    sed -n 's|.*"executable":"\([^"]*/deps/it-[^"]*\)".*|\1|p')

mkdir "$programs"
sources=$PWD/tests/programs
cc -g -o "$programs/c" "$sources/scenario/c/scenario.c"
cc -g -o "$programs/family" "$sources/cpp/family.c"
rustc --edition=2021 -g -o "$programs/rust" "$sources/scenario/rust/scenario.rs"
go build -gcflags='all=-N -l' -o "$programs/golang" "$sources/scenario/go/scenario.go"
cp -r "$sources/rust/workspace" "$programs"
find "$programs" -name Cargo.toml.in -execdir mv {} Cargo.toml \;
(cd "$programs/workspace" && env -u CARGO_TARGET_DIR cargo test --quiet --offline --no-run)

mkdir -p "$initramfs"/{bin,modules}
busybox=$(find "$guest" -type f -path '*/bin/busybox')
cp "$busybox" "$initramfs/bin"
cp tests/setup/guest-init.sh "$initramfs/init"
# In the order of loading. A kernel may have some built in.
number=10
for module in virtio_ring virtio virtio_pci_{legacy,modern}_dev virtio_pci netfs fscache 9pnet{,_virtio} 9p overlay; do
    find "$guest" -name "$module.ko*" -exec cp {} "$initramfs/modules/$((number++)).ko" \;
done
printf '%s\n' "$HOME" "$scratch" "$PWD" "$tools" >"$initramfs/folders"
printf '%s' "$programs" >"$initramfs/programs"
printf '%s\0' "HOME=$HOME" "PATH=$PATH" "XDG_CACHE_HOME=${tools%/*}" "YAMA_PROGRAMS=$programs" \
    "CARGO_HOME=${CARGO_HOME:-$HOME/.cargo}" "RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}" \
    "$tests" --ignored --color=never --test-threads=1 "$@" >"$initramfs/command"
(cd "$initramfs" && find . | "$busybox" cpio -o -H newc 2>/dev/null) >"$scratch/initramfs.cpio"

libraries=lib/x86_64-linux-gnu
PATH=$guest/usr/bin:$PATH LD_LIBRARY_PATH=$guest/usr/$libraries:$guest/$libraries QEMU_MODULE_DIR=$guest/usr/$libraries/qemu \
    timeout --foreground 3600 qemu-system-x86_64 -L "$guest/usr/share/qemu" -L "$guest/usr/share/seabios" \
    -accel tcg -smp 1 -m 3G -nodefaults -nic none -display none -serial stdio -no-reboot \
    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
    -kernel "$guest"/boot/vmlinuz-* -initrd "$scratch/initramfs.cpio" \
    -append 'console=ttyS0 quiet panic=-1 mitigations=off' </dev/null | tee "$scratch/log"
grep -q '^test result: ok\. [1-9]' "$scratch/log"
