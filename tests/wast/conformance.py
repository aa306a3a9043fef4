#!/usr/bin/env python3
"""Runs every .wast script and every guest program under the given paths, on each tier.

A guest is a row of a manifest.tsv.
"""

import argparse
import csv
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIERS = ("baseline", "optimized", "tiered")
SHOWN_LINES = 4
# Scripts call a function only a few times, which must be enough to move it up a tier.
SCRIPT_THRESHOLD = "--set=jit.threshold=2"


@dataclass
class Job:
    name: str
    command: list[str]
    expected_output: Path | None = None


@dataclass
class Result:
    complaint: str = ""
    commands: int = 0


def settings_flags(options: argparse.Namespace, tier: str) -> list[str]:
    return [f"--set={setting}" for setting in (f"jit.tier={tier}", *options.set)]


def script_jobs(options: argparse.Namespace, path: Path, tier: str) -> Iterator[Job]:
    program = str(options.bin / "tenure-wast")
    runner = [*shlex.split(options.wrapper), program, SCRIPT_THRESHOLD, *settings_flags(options, tier)]
    for script in [path] if path.is_file() else sorted(path.rglob("*.wast")):
        yield Job(f"{script.relative_to(path.parent)} {tier}", [*runner, str(script)])


def guest_jobs(options: argparse.Namespace, path: Path, tier: str) -> Iterator[Job]:
    runner = [*shlex.split(options.wrapper), str(options.bin / "vmctl"), "run", *settings_flags(options, tier)]
    for manifest in sorted(path.rglob("manifest.tsv")):
        for row in csv.DictReader(manifest.read_text().splitlines(), delimiter="\t"):
            expected = manifest.parent / "expected" / f"{row['name']}.{options.size}.txt"
            if row[options.size] == "-":
                continue
            # Other builds of one program, such as json.opt.wasm, print the same.
            modules = sorted((manifest.parent / "wasm").glob(f"{row['name']}.*wasm"))
            if not modules:
                sys.exit(f"{manifest} lists {row['name']}, which is not in {manifest.parent / 'wasm'}.")
            for module in modules:
                yield Job(
                    f"{path.name}/{module.name} {tier}", [*runner, str(module), "--", row[options.size]], expected
                )


def jobs_in(options: argparse.Namespace, path: Path) -> list[Job]:
    tiers = options.tier or TIERS
    jobs = [job for tier in tiers for find in (script_jobs, guest_jobs) for job in find(options, path, tier)]
    if not jobs:
        sys.exit(f"No scripts or guests in {path}.")
    return jobs


def run(job: Job, timeout: float) -> Result:
    try:
        done = subprocess.run(job.command, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout, check=False)
    except subprocess.TimeoutExpired:
        return Result(f"no result after {timeout:g} s")
    if done.returncode != 0:
        lines = (done.stderr + done.stdout).decode(errors="replace").splitlines()
        if len(lines) > SHOWN_LINES:
            lines = [*lines[: SHOWN_LINES - 1], "...", lines[-1]]
        return Result("\n    ".join([f"exit status {done.returncode}", *lines]))
    if job.expected_output is None:
        commands = int(done.stdout.splitlines()[-1].split()[0])
        return Result("" if commands else "the script has no commands", commands)
    if done.stdout != job.expected_output.read_bytes():
        return Result(f"the output differs from {job.expected_output}")
    return Result()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, help="scripts, and folders of scripts or guests")
    parser.add_argument("--bin", type=Path, default=Path("build/bin"), help="where the programs are")
    parser.add_argument("--tier", action="append", choices=TIERS, help="default: all three")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="another setting")
    parser.add_argument("--size", choices=("small", "large"), default="small", help="of the guests' work")
    parser.add_argument("--wrapper", default="", help="a command to run the programs under, such as an emulator")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--timeout", type=float, default=300, help="seconds for one script or guest")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    jobs = [job for path in options.paths for job in jobs_in(options, path)]
    passed = commands = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for job, result in zip(jobs, pool.map(lambda job: run(job, options.timeout), jobs), strict=True):
            passed += not result.complaint
            commands += result.commands
            if result.complaint:
                print(f"{job.name}: {result.complaint}", flush=True)
    print(f"{passed} of {len(jobs)} runs passed, with {commands} script commands")
    return 0 if passed == len(jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
