"""What the benchmarks share: where things are, and a private Tenure daemon."""

from __future__ import annotations

import contextlib
import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
GUESTS = HERE / "guests"
PEERS = Path(os.environ.get("TENURE_PEERS", Path.home() / ".cache/tenure-peers"))
BUILD = Path(os.environ.get("TENURE_BUILD", HERE.parent / "build")).resolve()
BIN = BUILD / "bin"
BUILT_GUESTS = BUILD / "bench"


def workerd_binary() -> str:
    for binary in PEERS.glob("npm/node_modules/@cloudflare/workerd-*/bin/workerd"):
        return str(binary)
    raise SystemExit("workerd is not installed: run bench/install-peers.sh, or pass --no-peer")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_for_socket(path: Path, server: subprocess.Popen[bytes], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and server.poll() is None:
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(path)) == 0:
                return
        time.sleep(0.005)
    raise SystemExit(f"nothing started listening on {path}")


def family(pid: int) -> list[int]:
    """The process and all of its descendants."""
    pids = [pid]
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                pids += family(int(child))
    return pids


def family_kib(pid: int, file: str, key: str) -> int:
    """One line of /proc/PID/`file`, summed over the process and its descendants."""
    total = 0
    for member in family(pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            lines = Path(f"/proc/{member}/{file}").read_text().splitlines()
            total += sum(int(line.split()[1]) for line in lines if line.startswith(key))
    return total


def footprint_kib(pid: int) -> int:
    """Proportional memory plus page tables."""
    return family_kib(pid, "smaps_rollup", "Pss:") + family_kib(pid, "status", "VmPTE:")


def cpu_seconds(pid: int) -> float:
    """From the process's CPU clock, whose id is built as clock_getcpuclockid(3) builds it."""
    return time.clock_gettime(~pid << 3 | 2)


def family_cpu_seconds(pid: int) -> float:
    return sum(map(cpu_seconds, family(pid)))


@contextlib.contextmanager
def serving(command: list[str], path: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a server that listens on the Unix socket `path`; its log goes beside the socket."""
    with open(path.with_suffix(".log"), "ab") as log:
        server = subprocess.Popen(command, cwd=path.parent, stdout=log, stderr=log)
    try:
        wait_for_socket(path, server)
        yield server
    finally:
        server.terminate()
        try:
            server.wait(30)
        except subprocess.TimeoutExpired:
            server.kill()
            server.wait()


@dataclass
class Daemon:
    process: subprocess.Popen[bytes]
    socket: Path
    metrics_port: int
    programs: Path

    def vmctl(self, *args: object, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command = [str(self.programs / "vmctl"), "--addr", f"unix:{self.socket}", *map(str, args)]
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=300)
        if done.returncode != 0:
            raise SystemExit(f"vmctl {' '.join(command[3:])}: {done.stderr.decode().strip()}")
        return done

    def create_volatile(self, tenant: str, instance: str, module: str) -> None:
        """A build that lacks the flag has no other kind of instance."""
        has_flag = b"--volatile" in self.vmctl("instance", "create", "--help").stdout
        self.vmctl("-t", tenant, "instance", "create", instance, module, *["--volatile"] * has_flag)

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have these labels."""
        with urllib.request.urlopen(f"http://127.0.0.1:{self.metrics_port}/metrics") as page:
            lines = [line for line in page.read().decode().splitlines() if line.startswith(name + "{")]
        return sum(float(line.split()[-1]) for line in lines if all(f'{k}="{v}"' in line for k, v in labels.items()))


@contextlib.contextmanager
def daemon(programs: Path = BIN, more_config: str = "") -> Iterator[Daemon]:
    """A daemon on default settings."""
    if not (programs / "tenured").exists():
        raise SystemExit(f"{programs}/tenured is not built")
    with tempfile.TemporaryDirectory() as scratch:
        home, port = Path(scratch), free_port()
        path = home / "tenure.sock"
        listen = [f"unix:{path}"]
        config = f"listen: {listen}\nmetrics: 127.0.0.1:{port}\nstate_dir: {home}/state\n"
        (home / "tenure.yaml").write_text(config + more_config)
        with serving([str(programs / "tenured"), "--config", str(home / "tenure.yaml")], path) as process:
            yield Daemon(process, path, port, programs)
