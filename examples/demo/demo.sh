#!/usr/bin/env bash
# A tour of a daemon that lives in a temporary folder, on a free port of loopback. `make demo` runs it.
set -euo pipefail
cd "$(dirname "$0")"

work=$(mktemp -d)
export TENURE_ADDR=unix:$work/tenure.sock no_proxy=127.0.0.1
unset TENURE_TENANT TENURE_TOKEN
cat > "$work/tenure.yaml" << END
listen: $TENURE_ADDR
http: http://127.0.0.1:0
state_dir: state
END

say() {
    printf '\n\n# %s\n' "$1"
}

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

start_daemon() {
    printf '\n$ tenured --config tenure.yaml &\n'
    tenured --config "$work/tenure.yaml" 2>> "$work/log" &
    daemon=$!
    vmctl status --wait 30s > "$work/status" || { cat "$work/log" >&2 && exit 1; }
}

trap 'kill $daemon 2> /dev/null && wait $daemon; rm -rf "$work"' EXIT

say "Each tenant has a sandboxed process, with its own compiler and collector."
start_daemon
show vmctl tenant create busy --set memory=128MiB --set gc.count_barriers=true
show vmctl tenant create shop --set hosts=127.0.0.1
show vmctl -t busy compile cache.wat
show vmctl -t busy exec --no-stdin cache fill 20000000
show vmctl -t busy gc stats
show vmctl -t shop gc stats

say "A guest answers HTTP."
show vmctl -t shop compile page.wat
show vmctl -t shop route add / page
show curl --silent --show-error --fail "$(sed -n 's/^serving //p' "$work/status")/"

say "A named instance keeps its heap, also when the daemon is killed."
show vmctl -t shop compile cart.wat
show vmctl -t shop instance create alice cart
show vmctl -t shop exec --no-stdin --instance alice add 450
show vmctl -t shop exec --no-stdin --instance alice add 300
# The shell's own report of the kill is not shown.
{ show kill -9 $daemon && wait $daemon; } 2> /dev/null || true
start_daemon
show vmctl -t shop exec --no-stdin --instance alice total

say "Next, deploy a service of your own: docs/tutorial.md"
