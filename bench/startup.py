#!/usr/bin/env python3
"""Times a module from the command's start to its first output, beside V8. `make bench-startup` runs it."""

from __future__ import annotations

import argparse
import statistics
import subprocess
import time
from pathlib import Path

from common import BIN, HERE, PEERS


def seconds_to_first_output(command: list[str]) -> float:
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read(1)
        seconds = time.perf_counter() - start
        process.stdout.read()
    if process.returncode != 0 or not output:
        raise SystemExit(f"{' '.join(command)}: exit status {process.returncode}, {len(output)} bytes of output")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("module", type=Path)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the guest's")
    options = parser.parse_args()

    node = PEERS / "node/bin/node"
    commands = {"tenure": [BIN / "vmctl", "run", options.module, "--"]}
    if node.exists():
        commands["v8"] = [node, HERE / "v8-run.mjs", options.module]
    times: dict[str, list[float]] = {engine: [] for engine in commands}
    for _ in range(options.runs):
        for engine, command in commands.items():
            times[engine].append(1000 * seconds_to_first_output([*map(str, command), *options.arguments]))

    print(f"{options.module.name}, {options.module.stat().st_size / 1e6:.1f} MB: time to first output")
    for engine, samples in times.items():
        print(f"{engine:8}{statistics.median(samples):6.0f} ms (from {min(samples):.0f} to {max(samples):.0f})")


if __name__ == "__main__":
    main()
