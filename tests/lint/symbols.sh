#!/usr/bin/env bash
# Fails if archives that are linked together define a name twice. The linker may take either one, and say nothing.
# Usage: symbols.sh ARCHIVE...
set -euo pipefail

twice=$(nm --extern-only --defined-only "${@:?}" | awk '$2 ~ /^[BDRT]$/ { print $3 }' | sort | uniq --repeated)
if [[ $twice ]]; then
    printf 'Defined more than once in %s:\n%s\n' "$*" "$twice" >&2
    exit 1
fi
