#!/usr/bin/env bash
# Compiles each kotlin/NAME.kt to OUTPUT/wasm/NAME.wasm (WasmGC, WASI preview 1) and OUTPUT/jvm/NAME.jar.
#
#   usage: build-kotlin.sh PEERS OUTPUT NAME...
set -euo pipefail

peers=$(realpath "$1")
output=$(realpath "$2")
names=("${@:3}")
kotlin=$peers/npm/node_modules/kotlin-compiler
cd "$(dirname "$0")/kotlin"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$output/wasm" "$output/jvm"

emit() {
    local IFS=$'\t'
    echo "$*"
}

kotlinc_wasm() {
    emit kotlinc-wasm -Xwasm-target=wasm-wasi -libraries "$kotlin/lib/kotlin-stdlib-wasm-wasi.klib" "$@"
}

commands() {
    local name=$1
    local sources=("$name.kt" support/*.kt) jvm_only=(platform/Jvm.kt)
    if [[ -d $name ]]; then sources+=("$name"/*.kt); fi
    if [[ -f platform/$name.jvm.kt ]]; then jvm_only+=("platform/$name.jvm.kt"); fi
    emit kotlinc-jvm -kotlin-home "$kotlin" -no-reflect "${sources[@]}" "${jvm_only[@]}" -d "$output/jvm/$name.jar"
    kotlinc_wasm -opt-in=kotlin.wasm.ExperimentalWasmInterop "${sources[@]}" platform/Wasi.kt \
        -ir-output-dir "$work" -ir-output-name "$name"
    kotlinc_wasm -Xir-produce-js -Xinclude="$work/$name.klib" -ir-output-dir "$work/$name" -ir-output-name "$name" \
        -Xir-dce -Xwasm-use-new-exception-proposal
}

for name in "${names[@]}"; do commands "$name"; done |
    "$peers/jvm/bin/java" -Xmx3g -Xss16m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m \
        --enable-native-access=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow \
        -cp "$kotlin/lib/kotlin-compiler.jar" ../Compile.java
cp "$work"/*/*.wasm "$output/wasm/"
