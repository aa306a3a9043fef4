"""Load on a server's Unix socket, from h2load. Each connection has one call in flight."""

from __future__ import annotations

import re
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

from common import HERE, Daemon, family_cpu_seconds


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

    def run(self, seconds: float, connections: int = 32) -> Round:
        """A gRPC error is an HTTP success without a body, so the bytes are counted too."""
        body = self.socket.with_name("request.bin")
        body.write_bytes(self.body)
        words = ["h2load", f"-Bunix:{self.socket}", f"-c{connections}", f"-d{body}", f"-D{seconds * 1000:.0f}ms"]
        before = family_cpu_seconds(self.server)
        report = subprocess.check_output([*words, *self.flags, self.url], text=True, timeout=seconds + 60)
        cpu = family_cpu_seconds(self.server) - before
        done, failed = map(int, re.findall(r"(\d+) succeeded, (\d+) failed", report)[0])
        data = int(re.findall(r"\((\d+)\) data", report)[0])
        if failed or not done or data < 0.99 * done * self.reply_bytes:
            raise SystemExit(f"{self.url}: {done} calls, {failed} failed, {data} bytes of replies")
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
