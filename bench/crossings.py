#!/usr/bin/env python3
"""Times each way into and out of a guest, one call at a time. `make bench-crossings` runs it."""

from __future__ import annotations

import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial

from common import BIN, GUESTS, Daemon, daemon
from load import check_outcomes, grpc_load

MODULE = GUESTS / "crossings.wat"
MIB = 1 << 20

# The export, and how often it goes round.
LOOPS = {
    "host call, leaf": ("leaf_calls", 20_000_000),
    "host call, full": ("full_calls", 10_000_000),
    "throw through 10 frames": ("throws", 1_000_000),
}

# The method, the request and the least size of its reply.
CALLS = {
    "Execute, named instance": ("Execute", 'instance: "kept" function: "nothing"', 5),
    "Execute, fresh instance": ("Execute", 'module: "crossings" function: "nothing"', 5),
    "ExecuteStream": ("ExecuteStream", 'instance: "kept" function: "nothing"', 5),
    "1 MiB argument and result": ("Execute", f'instance: "kept" function: "echo" args {{data: "{"x" * MIB}"}}', MIB),
    "1 MiB stdin and stdout": ("Execute", f'instance: "kept" function: "cat" stdin: "{"x" * MIB}"', MIB),
    "1 MiB streamed": ("ExecuteStream", f'instance: "kept" function: "cat" stdin: "{"x" * MIB}"', MIB),
}


def median_seconds(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def turn_seconds(tenured: Daemon, function: str, turns: int) -> float:
    """The time for one turn of the export's loop, without that of the call."""
    call = partial(tenured.vmctl, "exec", "--instance", "kept", function)
    return (median_seconds(partial(call, turns), 3) - median_seconds(partial(call, 1), 3)) / turns


def main() -> None:
    command = [str(BIN / "vmctl"), "run", "--invoke", "nothing", str(MODULE)]
    run = partial(subprocess.run, command, stdin=subprocess.DEVNULL, check=True)
    print(f"{'vmctl run':28}{median_seconds(run, 21) * 1e3:9.1f} ms", flush=True)
    with daemon() as tenured:
        tenured.vmctl("compile", MODULE)
        tenured.create_volatile("default", "kept", "crossings")
        for name, (function, turns) in LOOPS.items():
            print(f"{name:28}{turn_seconds(tenured, function, turns) * 1e9:9.1f} ns", flush=True)
        for name, (method, request, reply_bytes) in CALLS.items():
            load = grpc_load(tenured, "default", request, reply_bytes, method)
            load.run(1, connections=1)  # Warms the server up.
            rate = load.run(3, connections=1).calls_per_second
            print(f"{name:28}{1e6 / rate:9.1f} us", flush=True)
        check_outcomes(tenured)


if __name__ == "__main__":
    main()
