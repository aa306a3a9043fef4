"""Random modules from Binaryen, whose habits differ from those of our own generator.

By its seed, a module is one that `wasm-opt` made up, one of ours that it optimised, or one of ours that it mutated.
"""

import argparse
import contextlib
import random
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import engines

FEATURES = [
    f"--enable-{feature}"
    for feature in (
        *("sign-ext", "mutable-globals", "nontrapping-float-to-int", "simd", "bulk-memory", "exception-handling"),
        *("tail-call", "reference-types", "multivalue", "gc", "memory64", "extended-const", "multimemory"),
    )
]
RUNS = 8
# How a value of each type becomes an i64. Binaryen has been told to leave no NaNs, whose bits would vary.
TO_I64 = {
    "i32": "i64.extend_i32_u",
    "i64": "",
    "f32": "i32.reinterpret_f32 i64.extend_i32_u",
    "f64": "i64.reinterpret_f64",
    "v128": "call $driver.fold",
}
DRIVER = """
(global $driver.hash (mut i64) (i64.const 0))
(func $driver.fold (param v128) (result i64)
  (i64.add (i64x2.extract_lane 0 (local.get 0)) (i64.rotl (i64x2.extract_lane 1 (local.get 0)) (i64.const 7))))
(func $driver.note (param i64)
  (global.set $driver.hash (i64.add (i64.mul (global.get $driver.hash) (i64.const 1000003)) (local.get 0))))
(func (export "state") (result i64) (global.get $driver.hash))
"""
SUPPORT_IMPORT = re.compile(r'^ \(import "fuzzing-support" "[^"]*" \(func (\S+)(.*)\)\)\n', re.MULTILINE)
EXPORT = re.compile(r'^ \(export "[^"]*" \((\w+) (\S+)\)\)\n', re.MULTILINE)
VALUE_TYPE = r"\(ref [^)]*\)|[\w.]+"


def parameters(signature: str) -> list[str]:
    lists = re.findall(rf"\(param(?: \$\S+)?((?: (?:{VALUE_TYPE}))+)\)", signature)
    return re.findall(VALUE_TYPE, " ".join(lists))


def results(signature: str) -> list[str]:
    return re.findall(VALUE_TYPE, " ".join(re.findall(rf"\(result((?: (?:{VALUE_TYPE}))+)\)", signature)))


def note(kind: str) -> str:
    return f"{TO_I64.get(kind, 'ref.is_null i64.extend_i32_u')} call $driver.note"


def any_value(kind: str, chance: random.Random) -> str | None:
    """None for a reference that cannot be null."""
    if kind == "v128":
        return f"(v128.const i64x2 {chance.randrange(1 << 20)} {chance.randrange(1 << 20)})"
    if kind in TO_I64:
        return f"({kind}.const {chance.randrange(-3, 40)})"
    if match := re.fullmatch(r"\(ref null (\S+)\)", kind):
        return f"(ref.null {match[1]})"
    heap_types = {"nullref": "none", "nullfuncref": "nofunc", "nullexternref": "noextern", "nullexnref": "noexn"}
    return None if kind.startswith("(") else f"(ref.null {heap_types.get(kind, kind.removesuffix('ref'))})"


def stand_in(name: str, signature: str, chance: random.Random) -> str:
    """For one of the functions that Binaryen expects of its host. It notes its arguments."""
    notes = (f"local.get {index} {note(kind)}" for index, kind in enumerate(parameters(signature)))
    values = (any_value(kind, chance) or "unreachable" for kind in results(signature))
    return f"(func {name}{signature} {' '.join([*notes, *values])})"


def call(name: str, signature: str, chance: random.Random) -> str:
    arguments = [any_value(kind, chance) for kind in parameters(signature)]
    if None in arguments:
        return ""
    return f"(call {name} {' '.join(map(str, arguments))}) {' '.join(map(note, reversed(results(signature))))}"


def with_driver(text: str, chance: random.Random) -> str:
    """The module with run() and state() as its only exports. Each run calls a share of what it exported before."""
    signatures = dict(re.findall(r"^ \(func (\S+)(.*)$", text, re.MULTILINE))
    exported = [name for kind, name in EXPORT.findall(text) if kind == "func" and name in signatures]
    calls = [call(name, signatures[name], chance) for name in exported]
    shares = (
        f"(if (i32.eq (local.get 0) (i32.const {run})) (then {' '.join(calls[run::RUNS])}))" for run in range(RUNS)
    )
    additions = [
        *(stand_in(name, signature, chance) for name, signature in SUPPORT_IMPORT.findall(text)),
        f"(elem declare func {' '.join(exported)})",
        f'(func (export "run") (param i32) (result i64) {" ".join(shares)} (global.get $driver.hash))',
    ]
    return "\n".join([EXPORT.sub("", SUPPORT_IMPORT.sub("", text)).rstrip().removesuffix(")"), DRIVER, *additions, ")"])


def wasm_opt(options: argparse.Namespace, source: bytes, *arguments: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        given, made = Path(folder, "given"), Path(folder, "made")
        given.write_bytes(source)
        subprocess.run([options.binaryen, given, *FEATURES, *arguments, "-o", made], capture_output=True, check=True)
        return made.read_bytes()


def make_up(options: argparse.Namespace, chance: random.Random, *arguments: str) -> bytes:
    noise = chance.randbytes(chance.randrange(1000, 40000))
    text = wasm_opt(options, noise, "--translate-to-fuzz", *arguments, "--denan", "--emit-text").decode()
    return wasm_opt(options, with_driver(text, chance).encode())


def binary_of(options: argparse.Namespace, ours: engines.Module) -> bytes:
    chance = random.Random(ours.seed)
    if ours.seed % 3 == 0:
        return make_up(options, chance)
    if ours.seed % 3 == 1:
        return wasm_opt(options, ours.binary, chance.choice(["-O1", "-O3", "-Oz"]))
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(ours.binary)
        return make_up(options, chance, "--initial-fuzz", file.name)


def replace(options: argparse.Namespace, ours: list[engines.Module]) -> Iterator[engines.Module]:
    """Leaves out the seeds on which Binaryen itself fails."""
    for module in ours:
        with contextlib.suppress(subprocess.CalledProcessError):
            yield engines.Module(module.seed, binary_of(options, module))
