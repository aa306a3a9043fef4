#!/usr/bin/env bash
# Builds Wasmtime into $TENURE_PEERS (default ~/.cache/tenure-peers), which takes some twenty CPU minutes. Needs
# micromamba. Does nothing when it is there.
set -euo pipefail

peers=${TENURE_PEERS:-$HOME/.cache/tenure-peers}
[[ -x $peers/wasmtime/bin/wasmtime ]] && exit

features=run,compile,serve,parallel-compilation,pooling-allocator,component-model-async,threads,gc-copying,gc-drc,wat
[[ -x $peers/wasmtime-rust/bin/cargo ]] || micromamba create -y -q -p "$peers/wasmtime-rust" -c conda-forge rust=1.96
PATH=$peers/wasmtime-rust/bin:$PATH cargo install --quiet --locked --root "$peers/wasmtime" \
    --no-default-features --features "$features,clap/default" wasmtime-cli@49.0.5
