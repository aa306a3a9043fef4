#!/usr/bin/env bash
# Runs cmocka programs, shows the output of those that fail, and ends with the totals. Running no test is a failure.
# Usage: [RUNNER=COMMAND] run-unit.sh PROGRAM...
set -uo pipefail

read -ra runner <<< "${RUNNER:-}"
all_passed=0 all_failed=0
for program; do
    output=$(timeout 900 "${runner[@]}" "$program" 2>&1)
    status=$?
    passed=$(grep -c '^\[       OK \]' <<< "$output")
    started=$(grep -c '^\[ RUN      \]' <<< "$output")
    failed=0
    if ((status || !started)); then
        failed=$((started > passed ? started - passed : 1))
        printf '%s\n%s ended with status %d after %d tests\n' "$output" "$program" "$status" "$started"
    fi
    echo "$program: $passed passed, $failed failed"
    all_passed=$((all_passed + passed)) all_failed=$((all_failed + failed))
done
echo "unit tests: $all_passed passed, $all_failed failed"
((all_failed == 0 && all_passed > 0))
