#!/usr/bin/env bash
# Boots an AArch64 kernel with 16 KiB pages under qemu-system, and runs there what qemu-user cannot: the sandbox and a
# real page size. The machine has no network and no disk. It runs system_init.sh, with the given files at their paths.
# Usage: system.sh SYSROOT KERNEL_DIRECTORY GUESTS FILE...
set -euo pipefail

sysroot=$1 kernel=$2 guests=$3
shift 3
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$stage"/root/{bin,dev,lib,proc,tmp,work}
cp "$kernel/bin/busybox" "$stage/root/bin/"
cp "$(dirname "$0")/system_init.sh" "$stage/root/init"
cp -L "$sysroot"/{,usr/}lib/aarch64-linux-gnu/*.so.? "$sysroot"/{,usr/}lib/aarch64-linux-gnu/*.so.?? "$stage/root/lib/" 2> /dev/null || true
cp -R --parents "$@" "$stage/root/work/"
[[ ! -d $guests ]] || cp -RL --no-preserve=mode "$guests" "$stage/root/guests"
(cd "$stage/root" && find . | cpio --quiet --create --format=newc) > "$stage/initrd"

timeout 3600 qemu-system-aarch64 -machine virt -cpu neoverse-n1 -smp 2 -m 3G -nic none -nographic -no-reboot \
    -kernel "$kernel"/boot/vmlinuz-* -initrd "$stage/initrd" -append 'quiet panic=-1' < /dev/null | tee "$stage/log"
grep -q '^system: all passed' "$stage/log"
