#!/usr/bin/env python3
"""Times one call across a component's boundary, in Tenure and in Wasmtime, as CPU time over a loop of them."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import wasmtime
from convert import convert
from wasmtime import component

MEMORY = """
  (core module $Libc (memory (export "memory") 1)
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 1024)))
  (core instance $libc (instantiate $Libc))
  (alias core export $libc "memory" (core memory $memory))
  (alias core export $libc "realloc" (core func $realloc))"""

# The name, the parameters, which flatten to two i32, the callee's encoding, and how many calls make a run.
CASES = [
    ("two integers", '(param "a" u32) (param "b" u32)', "utf8", 200_000_000),
    ("a string of 32 bytes", '(param "a" string)', "utf8", 50_000_000),
    ("a list of 32 records", '(param "a" (list (tuple u8 u32)))', "utf8", 10_000_000),
    ("the string, to UTF-16", '(param "a" string)', "utf16", 3_000_000),
]


def pair_of(parameters: str, encoding: str) -> str:
    return f"""(component
      (component $Callee {MEMORY}
        (core module $M (func (export "f") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1))))
        (core instance $m (instantiate $M))
        (func (export "f") {parameters} (result u32)
          (canon lift (core func $m "f") (memory $memory) (realloc $realloc) string-encoding={encoding})))
      (component $Caller (import "f" (func $f {parameters} (result u32))) {MEMORY}
        (core func $lowered (canon lower (func $f) (memory $memory)))
        (core module $M (import "" "f" (func $f (param i32 i32) (result i32)))
          (func (export "run") (param $n i32) (result i32) (local $sum i32)
            (loop $next
              (local.set $sum (i32.xor (local.get $sum)
                (call $f (i32.and (local.get $n) (i32.const 0xf0)) (i32.const 32))))
              (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
            (local.get $sum)))
        (core instance $m (instantiate $M (with "" (instance (export "f" (func $lowered))))))
        (func (export "run") (param "n" u32) (result u32) (canon lift (core func $m "run"))))
      (instance $callee (instantiate $Callee))
      (instance $caller (instantiate $Caller (with "f" (func $callee "f"))))
      (export "run" (func $caller "run")))"""


def time_wasmtime(text: str, calls: int) -> tuple[float, int]:
    """Also gives the result."""
    engine = wasmtime.Engine()
    store = wasmtime.Store(engine)
    instance = component.Linker(engine).instantiate(store, component.Component(engine, wasmtime.wat2wasm(text)))
    run = instance.get_func(store, "run")
    start = time.process_time()
    result = run(store, calls)
    return time.process_time() - start, result


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_tenure(runner: str, text: str, calls: int, result: int) -> float:
    """This counts the whole process, with its loading and compiling."""
    script = f'{text}\n(assert_return (invoke "run" (u32.const {calls})) (u32.const {result}))'
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "timed.wast")
        path.write_text(convert(script, path.name, set()) or "")
        start = children_seconds()
        subprocess.run([runner, path], check=True, stdout=subprocess.DEVNULL)
        return children_seconds() - start


def main() -> None:
    print(f"{'ns for a call with':24}{'Tenure':>10}{'Wasmtime':>10}")
    for name, parameters, encoding, calls in CASES:
        text = pair_of(parameters, encoding)
        theirs, result = time_wasmtime(text, calls)
        ours = time_tenure(sys.argv[1], text, calls, result)
        print(f"{name:24}{ours / calls * 1e9:10.1f}{theirs / calls * 1e9:10.1f}")


if __name__ == "__main__":
    main()
