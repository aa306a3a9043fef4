"""Load on a server, from h2load. Each connection has one call in flight."""

from __future__ import annotations

import re
import statistics
import struct
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from common import HERE, Daemon, family_cpu_seconds

WARM_UP_SECONDS = 1


@dataclass
class Round:
    calls_per_second: float
    cpu_us_per_call: float  # Of the server and its descendants.


@dataclass
class Load:
    server: int  # Its process id.
    socket: Path
    url: str
    body: bytes
    reply_bytes: int
    flags: list[str]
    is_tcp: bool = False  # Then the URL has the server's address.

    def start(self, seconds: float, connections: int, number: int) -> subprocess.Popen[str]:
        words = ["h2load", f"-c{connections}", f"-D{seconds * 1000:.0f}ms", *self.flags]
        if not self.is_tcp:
            words.append(f"-Bunix:{self.socket}")
        if self.body:
            body = self.socket.with_name(f"request{number}.bin")
            body.write_bytes(self.body)
            words.append(f"-d{body}")
        return subprocess.Popen([*words, self.url], stdout=subprocess.PIPE, text=True)

    def count_successes(self, report: str) -> int:
        """A gRPC error is an HTTP success without a body, so the bytes are counted too."""
        done, failed = map(int, re.findall(r"(\d+) succeeded, (\d+) failed", report)[0])
        data = int(re.findall(r"\((\d+)\) data", report)[0])
        if failed or not done or data < 0.99 * done * self.reply_bytes:
            raise SystemExit(f"{self.url}: {done} calls, {failed} failed, {data} bytes of replies")
        return done

    def run(self, seconds: float, connections: int = 32) -> Round:
        return Loads([self], connections).run(seconds)


@dataclass
class Loads:
    """Several at once on one server, each from an h2load with this many connections."""

    loads: list[Load]
    connections: int
    acknowledged: int = 0  # In all rounds.

    def run(self, seconds: float) -> Round:
        server = self.loads[0].server
        before = family_cpu_seconds(server)
        clients = [load.start(seconds, self.connections, number) for number, load in enumerate(self.loads)]
        reports = [client.communicate(timeout=seconds + 60)[0] for client in clients]
        cpu = family_cpu_seconds(server) - before
        done = sum(load.count_successes(report) for load, report in zip(self.loads, reports, strict=True))
        self.acknowledged += done
        return Round(done / seconds, cpu / done * 1e6)


def grpc_load(tenured: Daemon, tenant: str, request: str, reply_bytes: int, method: str = "Execute") -> Load:
    """`request` is an ExecuteRequest in protobuf's text format."""
    words = ["protoc", f"-I{HERE.parent}/proto", "--encode=tenure.v1.ExecuteRequest", "tenure/v1/vm.proto"]
    message = subprocess.check_output(words, input=request.encode())
    body = struct.pack(">BI", 0, len(message)) + message
    headers = ["-Hcontent-type: application/grpc", "-Hte: trailers", f"-Hx-tenant: {tenant}"]
    url = f"http://localhost/tenure.v1.Vm/{method}"
    return Load(tenured.process.pid, tenured.socket, url, body, reply_bytes, headers)


def check_outcomes(tenured: Daemon) -> None:
    """The calls in flight when a round ends are cancelled, so a few are not successes."""
    if tenured.metric("tenure_calls_total", outcome="ok") <= 0.99 * tenured.metric("tenure_calls_total"):
        raise SystemExit("tenure_calls_total does not show these calls as successes")


def print_row(title: str, samples: dict[str, list[float]], more_is_better: bool = False) -> None:
    """Medians. A ratio is the median of those of each round, in which the machine was much the same for all."""
    cells = []
    for server, figures in samples.items():
        cells.append(f"{server} {statistics.median(figures):8.1f}")
        if server != "tenure":
            ratio = statistics.median(theirs / ours for theirs, ours in zip(figures, samples["tenure"], strict=True))
            cells.append(f"ratio {1 / ratio if more_is_better else ratio:5.2f}")
    print(f"{title:26}{'  '.join(cells)}", flush=True)


def compare_calls(route: str, loads: Mapping[str, Load | Loads], count: int, seconds: float) -> None:
    rounds: dict[str, list[Round]] = {server: [] for server in loads}
    for load in loads.values():
        load.run(WARM_UP_SECONDS)
    for number in range(count):
        for server in sorted(loads, reverse=number % 2 == 1):
            rounds[server].append(loads[server].run(seconds))
    print_row(f"{route} calls/s", {s: [r.calls_per_second for r in rounds[s]] for s in rounds}, more_is_better=True)
    print_row(f"{route} CPU µs/call", {s: [r.cpu_us_per_call for r in rounds[s]] for s in rounds})
