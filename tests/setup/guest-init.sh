#!/bin/busybox sh
# shellcheck shell=dash
# Process 1 of check-yama.sh's guest. It runs /command as a plain user, among the host's files, and turns the guest off.
/bin/busybox --install -s /bin
trap 'poweroff -f' EXIT
set -e
user=65534

for module in /modules/*; do
    insmod "$module"
done
mkdir /host /changes /merged
mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=512000 host /host
mount -t tmpfs tmpfs /changes
mkdir /changes/files /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/files,workdir=/changes/work overlay /merged
mount -t proc proc /merged/proc
mount -t sysfs sysfs /merged/sys
mount -t devtmpfs devtmpfs /merged/dev
mkdir /merged/dev/pts
mount -t devpts devpts /merged/dev/pts
ip link set lo up
echo 1 >/merged/proc/sys/kernel/yama/ptrace_scope

# These changes stay in the guest's memory.
while read -r folder; do
    while [ -n "$folder" ]; do
        chmod o+rx "/merged$folder"
        folder=${folder%/*}
    done
done </folders
chown -R "$user" "/merged$(cat /programs)"

xargs -0 chroot /merged /usr/bin/setpriv --reuid="$user" --regid="$user" --clear-groups /usr/bin/env </command
