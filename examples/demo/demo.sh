#!/usr/bin/env bash
# Starts a daemon with two tenants, calls a guest in each, shows their figures, and stops. `make demo` runs it.
set -euo pipefail
cd "$(dirname "$0")"

work=$(mktemp -d)
export TENURE_ADDR=unix:$work/tenure.sock
unset TENURE_TENANT TENURE_TOKEN
echo "listen: $TENURE_ADDR" > "$work/tenure.yaml"

tenured --config "$work/tenure.yaml" 2> "$work/log" &
daemon=$!
trap 'kill $daemon 2> /dev/null && wait $daemon; rm -rf "$work"' EXIT
until vmctl status > /dev/null 2>&1; do
    kill -0 $daemon 2> /dev/null || { cat "$work/log" >&2; exit 1; }
    sleep 0.05
done

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

show vmctl tenant create busy --set memory=128MiB --set gc.count_barriers=true
show vmctl tenant create calm
show vmctl -t busy compile cache.wat
show vmctl -t calm compile cache.wat
show vmctl -t busy instance create --volatile kept cache
show vmctl -t busy exec --no-stdin --instance kept fill 20000000
show vmctl -t calm exec --no-stdin cache fill 1000
show vmctl -t busy gc stats
show vmctl -t calm gc stats
