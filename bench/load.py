"""Load on a server's Unix socket, from h2load. Each connection has one call in flight."""

from __future__ import annotations

import re
import struct
import subprocess
from pathlib import Path

from common import HERE, Daemon

SECONDS = 3


def load(path: Path, url: str, body: Path, reply_bytes: int, flags: list[str], connections: int = 32) -> float:
    """Calls a second. A gRPC error is an HTTP success without a body, so the bytes are counted too."""
    words = ["h2load", "-B", f"unix:{path}", f"-c{connections}", "-d", str(body), *flags, url]
    subprocess.run([*words, "-D1"], capture_output=True, check=True, timeout=60)  # Warms the server up.
    report = subprocess.run([*words, f"-D{SECONDS}"], capture_output=True, text=True, check=True, timeout=60).stdout
    done, failed = map(int, re.findall(r"(\d+) succeeded, (\d+) failed", report)[0])
    data = int(re.findall(r"\((\d+)\) data", report)[0])
    if failed or not done or data < 0.99 * done * reply_bytes:
        raise SystemExit(f"{url}: {done} calls, {failed} failed, {data} bytes of replies")
    return done / SECONDS


def grpc_load(
    tenured: Daemon, tenant: str, request: str, reply_bytes: int, method: str = "Execute", connections: int = 32
) -> float:
    """`request` is an ExecuteRequest in protobuf's text format."""
    words = ["protoc", f"-I{HERE.parent}/proto", "--encode=tenure.v1.ExecuteRequest", "tenure/v1/vm.proto"]
    message = subprocess.run(words, input=request.encode(), capture_output=True, check=True).stdout
    body = tenured.socket.with_name("request.bin")
    body.write_bytes(struct.pack(">BI", 0, len(message)) + message)
    headers = ["-Hcontent-type: application/grpc", "-Hte: trailers", f"-Hx-tenant: {tenant}"]
    rate = load(tenured.socket, f"http://localhost/tenure.v1.Vm/{method}", body, reply_bytes, headers, connections)
    calls = max(tenured.metric("tenure_calls_total"), rate * SECONDS)
    if tenured.metric("tenure_calls_total", outcome="ok") < 0.99 * calls:
        raise SystemExit("tenure_calls_total does not show these calls as successes")
    return rate
