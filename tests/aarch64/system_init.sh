#!/bin/busybox sh
# shellcheck shell=dash
# The first process of the machine that system.sh boots.

/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t devtmpfs dev /dev
PATH=/bin:$(dirname "$(find /work -name vmctl)")
export PATH
cd /work || exit
echo "system: $(uname -mr), pages of $(awk '/KernelPageSize/ { print $2, $3; exit }' /proc/self/smaps)"

failures=0
check() {
    if "$@" > /tmp/output 2>&1; then
        echo "passed: $*"
    else
        echo "FAILED: $*"
        tail -n 30 /tmp/output
        failures=$((failures + 1))
    fi
}

guest() {
    vmctl run "$1/wasm/$2.wasm" -- "$3" < /dev/null | cmp - "$1/expected/$2.small.txt"
}

for program in $(find . -name '*_test' | sort); do
    check "$program"
done
check tenure-wast tests/cases/*.wast
for manifest in /guests/*/manifest.tsv; do
    [ -f "$manifest" ] || continue
    while read -r name _ small _; do
        [ "$name" = name ] || [ "$small" = - ] || check guest "${manifest%/*}" "$name" "$small"
    done < "$manifest"
done

if [ $failures = 0 ]; then echo "system: all passed"; else echo "system: $failures failed"; fi
poweroff -f
