#!/usr/bin/env bash
# Where the sandbox cannot be applied, as under qemu, no guest may run unless the operator has said so, and then only
# with a warning.
# Usage: sandbox_refusal.sh BIN
set -euo pipefail

guest=$(mktemp --suffix=.wat)
trap 'rm "$guest"' EXIT
echo '(module (func (export "answer") (result i32) i32.const 31337))' > "$guest"
run=(qemu-aarch64 "$1/vmctl" run --invoke answer "$guest")

if output=$(env -u TENURE_UNSAFE_NO_SANDBOX "${run[@]}" 2>&1) || [[ $output != *seccomp* ]]; then
    echo "Without a sandbox, the guest was not refused as it should be: $output"
    exit 1
fi
if ! output=$(TENURE_UNSAFE_NO_SANDBOX=1 "${run[@]}" 2>&1) || [[ $output != *"WITHOUT a sandbox"*31337* ]]; then
    echo "With the sandbox switched off, the guest did not run with a warning: $output"
    exit 1
fi
echo "sandbox: refused under emulation, unless switched off"
