#!/usr/bin/env python3
"""Measures the collector where it is hardest pressed: near `memory`, and when much survives all at once.

`make bench-collector` runs it.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from common import BIN, GUESTS, Daemon, daemon

MEMORY_MIB = 256
LIVE_MIB = (65, 128, 180, 206, 222)
REPLACEMENTS = 4_000_000
PAUSE_LOADS = {
    "from keeping nothing to keeping all": ("surge", 5),
    "3,000,000 weak references": ("weak", 3_000_000, 20_000_000),
}


@dataclass
class Run:
    cpu_s: float
    pause_ms: list[float]
    safepoint_ms: list[float]
    full_collections: float


def read_pauses(tenured: Daemon, tenant: str, log: Path) -> list[dict[str, float]]:
    """The milliseconds of every pause so far, in all and by phase, once the follower has written the last."""
    last = json.loads(tenured.vmctl("-t", tenant, "-o", "json", "gc", "log").stdout.splitlines()[-1])["sequence"]
    deadline = time.monotonic() + 10
    while len(lines := log.read_text().split("\n")[:-1]) < last:
        if time.monotonic() > deadline:
            raise SystemExit(f"only {len(lines)} of {last} pauses were logged")
        time.sleep(0.05)
    events = map(json.loads, lines)
    return [{"all": e["pause_ns"] / 1e6, **{p["name"]: p["ns"] / 1e6 for p in e["phases"]}} for e in events]


def run(programs: Path, settings: list[str], *call: object) -> Run:
    """One call, in a tenant of its own."""
    with daemon(programs) as tenured, tempfile.NamedTemporaryFile() as log:
        flags = [word for setting in ("timeout=4m", *settings) for word in ("--set", setting)]
        tenured.vmctl("tenant", "create", "pressed", *flags)
        tenured.vmctl("-t", "pressed", "compile", GUESTS / "collector.wat")
        address = ["--addr", f"unix:{tenured.socket}", "-t", "pressed"]
        with subprocess.Popen([programs / "vmctl", *address, "-o", "json", "gc", "log", "-f"], stdout=log) as follower:
            try:
                tenured.vmctl("-t", "pressed", "exec", "collector", *call)
                pauses = read_pauses(tenured, "pressed", Path(log.name))
            finally:
                follower.terminate()
        return Run(
            tenured.metric("tenure_cpu_seconds_total", tenant="pressed"),
            sorted(pause["all"] for pause in pauses),
            sorted(pause.get("safepoint", 0) for pause in pauses),
            tenured.metric("tenure_gc_collections_total", tenant="pressed", kind="full"),
        )


def near_the_limit(programs: Path, settings: list[str]) -> None:
    print(f"{REPLACEMENTS:,} records replaced, with `memory` at {MEMORY_MIB} MiB")
    print("replaced     alive (MiB)  CPU (s)  over the first  longest pause (ms)  full collections")
    for in_order, name in enumerate(("at random", "the oldest")):
        first = 0.0
        for live in LIVE_MIB:
            done = run(programs, [f"memory={MEMORY_MIB}MiB", *settings], "replace", live, in_order, REPLACEMENTS)
            first = first or done.cpu_s
            cells = f"{done.cpu_s:9.2f}{done.cpu_s / first:16.1f}{done.pause_ms[-1]:20.1f}{done.full_collections:18.0f}"
            print(f"{name:13}{live:11}{cells}", flush=True)


def longest_pauses(programs: Path, settings: list[str]) -> None:
    print(f"{'':37}pauses  median (ms)  longest (ms)  longest safepoint (ms)")
    for name, call in PAUSE_LOADS.items():
        done = run(programs, ["memory=1GiB", *settings], *call)
        count = len(done.pause_ms)
        cells = f"{done.pause_ms[count // 2]:13.2f}{done.pause_ms[-1]:14.2f}{done.safepoint_ms[-1]:24.2f}"
        print(f"{name:37}{count:6}{cells}", flush=True)


def main() -> None:
    parts = {"limit": near_the_limit, "pauses": longest_pauses}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a Tenure setting")
    parser.add_argument("--build", type=Path, help="another build of Tenure to measure instead")
    args = parser.parse_args()
    for name, part in parts.items():
        if args.only in (None, name):
            part(args.build.resolve() / "bin" if args.build else BIN, args.set)


if __name__ == "__main__":
    main()
