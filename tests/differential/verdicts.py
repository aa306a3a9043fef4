#!/usr/bin/env python3
"""Lists the modules or components that Tenure and wasm-tools judge differently, and saves them in a folder.

They are mutants of generated ones and of the files in the given folders, and one in twenty is left unchanged.
"""

import argparse
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import engines
from mutate import mutate

BATCH_SIZE = 500
GENERATED_PER_BATCH = 20
FEATURES = "-all,wasm3,threads,legacy-exceptions,component-model,cm-async,cm-map,cm-implements"
FAILURE = re.compile(r"failed directive on <stdin>:(\d+):\d+\s+Caused by:\n.*\n.*wasm isn't valid\s+2: (.*)")
# Tenure's refusals of what wasm-tools 1.254 lets through, though the specifications do not.
KNOWN_REFUSALS = [
    r"malformed (import kind|core sort|kind of a core import or export) 0x20",  # An exact function, of a proposal.
    r'(?i)expected the (parameter|field|case) "(.*)", but found "\2"',  # Labels that differ in case.
    r"the table has another address type",
    r"cannot be the callback: expected a function of type",
    r"f(32|64) cannot be the key of a map",
    r"does not end in a semantic version",  # Of the interface that an export implements.
]
# The refusals by wasm-tools of what Tenure accepts.
THEIR_KNOWN_REFUSALS = [
    r"`context\.(get|set)` immediate must be zero: 1 ",  # It has the second slot only together with threads.
]
# It also refuses to export a resource as an abstract one, for which it has no message of its own.
ASCRIPTION = "ascribed type of export is not compatible with item's type"
ABSTRACT_EXPORT = re.compile(r"\(export .*\(type [^()]+\) \(type \(sub resource\)\)\)")


def our_verdicts(options: argparse.Namespace, cases: list[engines.Module]) -> list[str]:
    done = subprocess.run([options.bin / "tenure-verdict"], input=engines.join_batch(cases), stdout=subprocess.PIPE)
    return [*done.stdout.decode().splitlines(), *[f"failed: status {done.returncode}"] * len(cases)][: len(cases)]


def their_verdicts(options: argparse.Namespace, cases: list[engines.Module]) -> list[str]:
    """One process judges many, as a script in which each should be valid. Its failures to print one are ignored."""
    script = "".join('(module binary "\\' + case.binary.hex("\\") + '")\n' for case in cases)
    command = [options.wasm_tools, "wast", f"--features={FEATURES}"]
    done = subprocess.run(command, input=script, capture_output=True, text=True, errors="replace")
    failures = {int(line): cause for line, cause in FAILURE.findall(done.stderr)}
    if done.returncode and "test failures in" not in done.stderr:
        sys.exit(f"wasm-tools has failed: {done.stderr[:1000]}")
    return [failures.get(line, "valid") for line in range(1, len(cases) + 1)]


def make_cases(options: argparse.Namespace, samples: list[bytes], first: int) -> list[engines.Module]:
    generate = engines.generate_components if options.components else generate_modules
    generated = [module.binary for module in engines.split_batch(generate(options, first, GENERATED_PER_BATCH))]
    cases = []
    for seed in range(first, min(first + BATCH_SIZE, options.first + options.count)):
        generator = random.Random(seed)
        binary = generator.choice(samples if samples and generator.random() < 0.7 else generated)
        for _ in range(generator.choices([0, 1, 2], [1, 16, 3])[0]):
            binary = mutate(generator, binary)
        cases.append(engines.Module(seed, binary))
    return cases


def generate_modules(options: argparse.Namespace, first: int, count: int) -> bytes:
    return engines.generate(options, "batch", first, count)


def exports_abstract_resource(options: argparse.Namespace, binary: bytes) -> bool:
    text = subprocess.run([options.wasm_tools, "print"], input=binary, capture_output=True).stdout
    return bool(ABSTRACT_EXPORT.search(text.decode(errors="replace")))


def classify(options: argparse.Namespace, binary: bytes, ours: str, theirs: str) -> str:
    if ours.startswith("failed"):
        return "differences"
    if (ours == "valid") == (theirs == "valid"):
        return "valid" if ours == "valid" else "invalid"
    if ours != "valid":
        is_known = any(re.search(pattern, ours) for pattern in KNOWN_REFUSALS)
    elif theirs == ASCRIPTION:
        is_known = exports_abstract_resource(options, binary)
    else:
        is_known = any(re.search(pattern, theirs) for pattern in THEIR_KNOWN_REFUSALS)
    return "known differences" if is_known else "differences"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    engines.add_options(parser)
    parser.add_argument("samples", type=Path, nargs="*", metavar="FOLDER")
    parser.add_argument("--wasm-tools", default="wasm-tools")
    parser.add_argument("--components", action="store_true", help="generate components, which needs --wasmtime")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--keep", type=Path, default=Path("build/verdicts"), help="where the differences go")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    noun = "component" if options.components else "module"
    files = [path.read_bytes() for folder in options.samples for path in sorted(folder.iterdir())]
    samples = [binary for binary in files if binary.startswith(b"\0asm")]
    counts: Counter[str] = Counter()
    for first in range(options.first, options.first + options.count, BATCH_SIZE):
        cases = make_cases(options, samples, first)
        for case, ours, theirs in zip(cases, our_verdicts(options, cases), their_verdicts(options, cases), strict=True):
            counts[outcome := classify(options, case.binary, ours, theirs)] += 1
            if outcome == "differences":
                options.keep.mkdir(parents=True, exist_ok=True)
                (path := options.keep / f"{noun}-{case.seed}.wasm").write_bytes(case.binary)
                print(f"{path}: Tenure: {ours}; wasm-tools: {theirs}", flush=True)
    outcomes = ("valid", "invalid", "known differences", "differences")
    print(f"{counts.total()} {noun}s: " + ", ".join(f"{counts[outcome]} {outcome}" for outcome in outcomes))
    return 1 if counts["differences"] or not counts["valid"] or not counts["invalid"] else 0


if __name__ == "__main__":
    sys.exit(main())
