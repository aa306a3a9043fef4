"""The engines and configurations that are compared, and how their transcripts are taken."""

import argparse
import re
import shlex
import struct
import subprocess
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

REFERENCE = "baseline"
CONFIGURATIONS = {
    REFERENCE: ["jit.tier=baseline"],
    "optimized": ["jit.tier=optimized", "jit.verify=true", "gc.verify=true"],
    "tiered": ["jit.tier=tiered", "jit.threshold=1", "jit.verify=true"],
    "hidden": ["jit.tier=optimized", "jit.verify=true", "jit.hide_constants=true"],
    "hidden-tiered": ["jit.tier=tiered", "jit.threshold=1", "jit.verify=true", "jit.hide_constants=true"],
    "stress": ["jit.tier=tiered", "jit.threshold=10", "gc.stress=true"],
}
V8 = "v8"
V8_FLAGS = ["--single-threaded", "--liftoff-only", "--wasm-allow-mixed-eh-for-testing"]
WASMTIME = "wasmtime"
PEERS = [V8, WASMTIME]
UNSUPPORTED = "unsupported"  # A peer's whole transcript of a module that needs what it lacks.
RUNS = 8
HERE = Path(__file__).parent
HEADER = struct.Struct("<II")


@dataclass
class Module:
    seed: int
    binary: bytes


def split_batch(batch: bytes) -> list[Module]:
    modules, at = [], 0
    while at < len(batch):
        seed, size = HEADER.unpack_from(batch, at)
        modules.append(Module(seed, batch[at + HEADER.size : at + HEADER.size + size]))
        at += HEADER.size + size
    return modules


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bin", type=Path, default=Path("build/bin"), help="where the programs are")
    parser.add_argument("--node", help="a Node.js whose V8 has WebAssembly 3.0, to compare with as well")
    parser.add_argument("--wasmtime", metavar="PYTHON", help="a Python that has the package `wasmtime`, likewise")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="another setting")
    parser.add_argument("--wrapper", default="", help="a command to run Tenure under, such as an emulator")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one engine to run one batch")


def join_batch(modules: list[Module]) -> bytes:
    return b"".join(HEADER.pack(module.seed, len(module.binary)) + module.binary for module in modules)


def generate_components(options: argparse.Namespace, first: int, count: int) -> bytes:
    command = [options.wasmtime, "-B", str(HERE / "generate_components.py"), "batch", str(first), str(count)]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


def generate(options: argparse.Namespace, *arguments: object) -> bytes:
    command = [*shlex.split(options.wrapper), str(options.bin / "tenure-generate"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True).stdout


def command_of(options: argparse.Namespace, engine: str) -> list[str]:
    if engine == V8:
        return [options.node, *V8_FLAGS, str(HERE / "v8.mjs")]
    if engine == WASMTIME:
        return [options.wasmtime, "-B", str(HERE / "wasmtime_transcript.py")]
    program = str(options.bin / "tenure-transcript")
    return [*shlex.split(options.wrapper), program, *CONFIGURATIONS[engine], *options.set]


def run_until_failure(options: argparse.Namespace, engine: str, modules: list[Module]) -> list[str]:
    """The lines that the engine printed. If it failed, the last says how."""
    batch = join_batch(modules)
    try:
        done = subprocess.run(
            command_of(options, engine), input=batch, capture_output=True, timeout=options.timeout, check=False
        )
    except subprocess.TimeoutExpired as expired:
        # A module is only blamed once it has had all the time to itself.
        return (expired.stdout or b"").decode().split("\n")[:-1] or ["failed: no result in time"]
    lines = done.stdout.decode().split("\n")[:-1]
    if done.returncode == 0 and len(lines) == len(modules):
        return lines
    complaint = " ".join(done.stderr.decode(errors="replace").split())[:300]
    return [*lines[: len(modules) - 1], f"failed: status {done.returncode} {complaint}"]


def transcripts(options: argparse.Namespace, engine: str, modules: list[Module]) -> list[str]:
    """One line for each module. After a crash it goes on with the next."""
    lines: list[str] = []
    while len(lines) < len(modules):
        lines += run_until_failure(options, engine, modules[len(lines) :])
    return lines[: len(modules)]


def difference(engine: str, expected: str, actual: str) -> str | None:
    """How an engine's line differs from the reference's, if it does."""
    for name, line in ((REFERENCE, expected), (engine, actual)):
        if line.startswith("failed"):
            return f"{name} {line}"
    if actual.endswith(UNSUPPORTED):
        return None
    if engine in PEERS:
        expected = re.sub(r"trap:[^,]*", "trap", expected)
    for index, (wanted, got) in enumerate(zip_longest(expected.split(",")[1:], actual.split(",")[1:])):
        if wanted != got:
            call = f"state() after run({index // 2})" if index % 2 else f"run({index // 2})"
            return f"{call} gives {wanted} on {REFERENCE} and {got} on {engine}"
    return None
