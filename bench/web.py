#!/usr/bin/env python3
"""Serves the same wasi:http components from Tenure and from Wasmtime, with a fresh instance for each request.

`make bench-http` runs it. The servers listen on loopback and take turns at the same load from h2load: 32 connections
of HTTP/1.1, with one request in flight on each. Each ratio is turned so that above 1, Tenure is ahead.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from common import BIN, BUILD, GUESTS, PEERS, family_cpu_seconds, free_port
from load import print_row

CONNECTIONS = 32
STARTING_SECONDS = 600
WASMTIME = [str(PEERS / "wasmtime/bin/wasmtime"), "serve", "-Scli", "-Opooling-allocator"]
WASMTIME += ["-Wgc,function-references,exceptions", "--max-instance-reuse-count=1"]
NUMBERS = json.dumps(list(range(100))).encode()


@dataclass
class Guest:
    file: Path
    path: str = "/"
    body: bytes | None = None


@dataclass
class Round:
    per_second: float
    slow_ms: float  # The 99th percentile.
    cpu_us: float  # For each request, of the server and its descendants.


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    url: str
    guest: Guest
    home: Path

    def ask(self) -> bytes:
        """Waits until the server has compiled its guest."""
        deadline = time.monotonic() + STARTING_SECONDS
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        while time.monotonic() < deadline and self.process.poll() is None:
            with contextlib.suppress(OSError), opener.open(self.url, self.guest.body, timeout=60) as response:
                return bytes(response.read())
            time.sleep(0.1)
        raise SystemExit(f"{self.process.args!r} did not answer: {(self.home / 'log').read_text()[-2000:]}")

    def load(self, seconds: float) -> Round:
        times, body = self.home / "times", self.home / "body"
        times.unlink(missing_ok=True)
        words = ["h2load", "--h1", f"-c{CONNECTIONS}", f"-D{seconds * 1000:.0f}ms", f"--log-file={times}"]
        if self.guest.body is not None:
            body.write_bytes(self.guest.body)
            words.append(f"-d{body}")
        before = family_cpu_seconds(self.process.pid)
        subprocess.run([*words, self.url], stdout=subprocess.DEVNULL, check=True, timeout=seconds + 60)
        cpu = family_cpu_seconds(self.process.pid) - before
        rows = [line.split() for line in times.read_text().splitlines()]
        if (statuses := {status for _, status, _ in rows}) != {"200"}:
            raise SystemExit(f"{self.process.args!r} gave the statuses {statuses}")
        microseconds = sorted(int(row[2]) for row in rows)
        return Round(len(rows) / seconds, microseconds[len(rows) * 99 // 100] / 1000, cpu / len(rows) * 1e6)


@contextlib.contextmanager
def serving(command: list[str], flag: str, guest: Guest) -> Iterator[Server]:
    address = f"127.0.0.1:{free_port()}"
    with tempfile.TemporaryDirectory() as scratch, open(Path(scratch) / "log", "wb") as log:
        process = subprocess.Popen([*command, flag, address, str(guest.file)], stdout=log, stderr=log)
        try:
            yield Server(process, f"http://{address}{guest.path}", guest, Path(scratch))
        finally:
            process.terminate()
            process.wait()


def compare(name: str, guest: Guest, args: argparse.Namespace) -> None:
    commands = {"tenure": ([str(BIN / "vmctl"), "serve"], "--listen")}
    if args.other:
        commands["other"] = ([str(args.other.resolve() / "bin/vmctl"), "serve"], "--listen")
    if not args.no_peer:
        commands["wasmtime"] = (WASMTIME, "--addr")
    with contextlib.ExitStack() as stack:
        servers = {who: stack.enter_context(serving(*command, guest)) for who, command in commands.items()}
        if len(answers := {server.ask() for server in servers.values()}) != 1:
            raise SystemExit(f"the servers disagree about {name}: {answers}")
        for server in servers.values():
            server.load(args.warm_up)
        rounds: dict[str, list[Round]] = {who: [] for who in servers}
        for number in range(args.rounds):
            for who in sorted(servers, reverse=number % 2 == 1):
                rounds[who].append(servers[who].load(args.seconds))
    print_row(f"{name} requests/s", {s: [r.per_second for r in rounds[s]] for s in rounds}, more_is_better=True)
    print_row(f"{name} p99 ms", {s: [r.slow_ms for r in rounds[s]] for s in rounds})
    print_row(f"{name} CPU µs", {s: [r.cpu_us for r in rounds[s]] for s in rounds})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("guests", nargs="*", metavar="GUEST", help="some of c, kotlin, js and python")
    parser.add_argument("--shared", type=Path, required=True, help="the folder that has components/")
    parser.add_argument("--recipes", type=Path, default=BUILD / "recipes", help="where `make recipes` has built")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=1, help="of each round, for each server")
    parser.add_argument("--warm-up", type=float, default=5, metavar="SECONDS")
    parser.add_argument("--other", type=Path, metavar="BUILD", help="also measure this build folder of Tenure")
    parser.add_argument("--no-peer", action="store_true", help="leave Wasmtime out")
    args = parser.parse_args()
    guests = {
        "c": Guest(args.shared / "components/wasm/http-c.wasm"),
        "kotlin": Guest(args.recipes / "quote.wasm", body=(GUESTS / "order.json").read_bytes()),
        "js": Guest(args.recipes / "JavaScript/app.wasm", "/hello/Ada"),
        "python": Guest(args.recipes / "Python/handler.wasm", body=NUMBERS),
    }
    if unknown := set(args.guests) - set(guests):
        parser.error(f"no such guest: {', '.join(sorted(unknown))}")
    for name in args.guests or guests:
        compare(name, guests[name], args)


if __name__ == "__main__":
    main()
