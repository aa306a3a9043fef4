#!/usr/bin/env python3
"""What it costs to start and to keep large HTTP components, beside `wasmtime serve`. `make bench-large` runs it.

Each component must answer `GET /` with any status but a 5xx. Each ratio is turned so that above 1, Tenure is ahead.
"""

from __future__ import annotations

import argparse
import contextlib
import http.client
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from common import BUILT_GUESTS, PEERS, Daemon, daemon, family, family_cpu_seconds, family_kib, footprint_kib, free_port

WASMTIME = PEERS / "wasmtime/bin/wasmtime"
IDLE_SECONDS = 15
WARM_UP_REQUESTS = 1000
ROUND_REQUESTS = 100


@dataclass
class Site:
    pid: int
    port: int
    host: str = "localhost"

    def get(self, count: int = 1) -> None:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)) as connection:
            for _ in range(count):
                connection.request("GET", "/", headers={"Host": self.host})
                response = connection.getresponse()
                body = response.read()
                if response.status >= http.HTTPStatus.INTERNAL_SERVER_ERROR:
                    raise SystemExit(f"{self.host} answered {response.status}: {body[:200]!r}")

    def cpu_ms_per_request(self, count: int) -> float:
        before = family_cpu_seconds(self.pid)
        self.get(count)
        return (family_cpu_seconds(self.pid) - before) * 1e3 / count


@dataclass
class Cost:
    wall_ms: float
    cpu_ms: float


@contextlib.contextmanager
def timing(costs: list[Cost], pid: int) -> Iterator[None]:
    cpu, start = family_cpu_seconds(pid), time.perf_counter()
    yield
    costs.append(Cost((time.perf_counter() - start) * 1e3, (family_cpu_seconds(pid) - cpu) * 1e3))


@dataclass
class Rest:
    """For each tenant."""

    mib: float
    unreclaimable_mib: float  # Without the mapped pages of files, which the system can drop.
    wakes: list[Cost]


def rest(sites: list[Site]) -> Rest:
    time.sleep(IDLE_SECONDS)
    servers = {site.pid for site in sites}
    kib = sum(map(footprint_kib, servers))
    file_kib = sum(family_kib(pid, "smaps_rollup", "Pss_File:") for pid in servers)
    wakes: list[Cost] = []
    for site in sites:
        with timing(wakes, site.pid):
            site.get()
    return Rest(kib / 1024 / len(sites), (kib - file_kib) / 1024 / len(sites), wakes)


# ---- Tenure


@dataclass
class Tenure:
    daemon: Daemon
    port: int

    def add_tenant(self, name: str) -> Site:
        self.daemon.vmctl("tenant", "create", name, "--set", f"hosts={name}.test")
        return Site(self.daemon.process.pid, self.port, f"{name}.test")

    def upload(self, name: str, component: Path) -> None:
        self.daemon.vmctl("-t", name, "compile", component, "--name", "site")
        self.daemon.vmctl("-t", name, "route", "add", "/", "site")

    def stop_worker(self, name: str) -> None:
        processes = len(family(self.daemon.process.pid))
        self.daemon.vmctl("tenant", "update", name, "--set", "idle_timeout=1ms")
        while len(family(self.daemon.process.pid)) == processes:
            time.sleep(0.01)
        self.daemon.vmctl("tenant", "update", name, "--set", "idle_timeout=5m")


@contextlib.contextmanager
def tenure() -> Iterator[Tenure]:
    port = free_port()
    with daemon(more_config=f"http: ['http://127.0.0.1:{port}']\n") as tenured:
        yield Tenure(tenured, port)


def tenure_starts(component: Path, uploads: list[Cost], restarts: list[Cost]) -> None:
    with tenure() as server:
        site = server.add_tenant("t")
        with timing(uploads, site.pid):
            server.upload("t", component)
            site.get()
        server.stop_worker("t")
        with timing(restarts, site.pid):
            site.get()


def tenure_at_rest(component: Path, tenants: int) -> Rest:
    """With each tenant's share of the daemon. Workers share no module, so the same one will do for all."""
    with tenure() as server:
        sites = []
        for name in (f"t{number}" for number in range(tenants)):
            sites.append(server.add_tenant(name))
            server.upload(name, component)
            sites[-1].get(3)
        return rest(sites)


# ---- Wasmtime


@contextlib.contextmanager
def wasmtime(file: Path, starts: list[Cost] | None = None) -> Iterator[Site]:
    """Has answered one request."""
    port, start = free_port(), time.perf_counter()
    flags = ["-Scli", "-Opooling-allocator", "--allow-precompiled", f"--addr=127.0.0.1:{port}"]
    with subprocess.Popen([WASMTIME, "serve", *flags, file], stderr=subprocess.PIPE) as process:
        try:
            assert process.stderr
            if b"Serving HTTP" not in (line := process.stderr.readline()):
                raise SystemExit(f"wasmtime serve {file}: {line.decode().strip()}")
            site = Site(process.pid, port)
            site.get()
            if starts is not None:
                starts.append(Cost((time.perf_counter() - start) * 1e3, family_cpu_seconds(process.pid) * 1e3))
            yield site
        finally:
            process.kill()


def wasmtime_at_rest(compiled: Path, tenants: int) -> Rest:
    """Each tenant has a compiled file of its own, as it would with a component of its own."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        sites = []
        for number in range(tenants):
            copy = Path(scratch) / f"{number}.cwasm"
            copy.write_bytes(compiled.read_bytes())
            sites.append(stack.enter_context(wasmtime(copy)))
            sites[-1].get(2)
        at_rest = rest(sites)
    return at_rest


def compile_for_wasmtime(component: Path) -> Path:
    compiled = BUILT_GUESTS / "wasmtime" / f"{component.stem}.cwasm"
    compiled.parent.mkdir(parents=True, exist_ok=True)
    if not compiled.exists() or compiled.stat().st_mtime < max(component.stat().st_mtime, WASMTIME.stat().st_mtime):
        subprocess.run([WASMTIME, "compile", "-o", compiled, component], check=True)
    return compiled


# ---- The comparisons


def print_row(title: str, ours: list[float], theirs: list[float]) -> None:
    line = f"  {title:38} tenure {statistics.median(ours):9.2f}"
    if theirs:
        line += f"  wasmtime {statistics.median(theirs):9.2f}"
        line += f"  ratio {statistics.median(theirs) / statistics.median(ours):6.2f}"
    print(line, flush=True)


def print_costs(title: str, ours: list[Cost], theirs: list[Cost]) -> None:
    print_row(f"{title}, ms", [cost.wall_ms for cost in ours], [cost.wall_ms for cost in theirs])
    print_row(f"{title}, CPU ms", [cost.cpu_ms for cost in ours], [cost.cpu_ms for cost in theirs])


def compare_starts(component: Path, compiled: Path | None, rounds: int, compiles: bool) -> None:
    """Wasmtime starts from the component only once, since that takes many seconds."""
    costs: dict[str, list[Cost]] = {"upload": [], "restart": [], "from component": [], "from compiled": []}
    for number in range(rounds):
        tenure_starts(component, costs["upload"], costs["restart"])
        if compiled:
            with wasmtime(compiled, costs["from compiled"]):
                pass
        if compiled and compiles and number == 0:
            with wasmtime(component, costs["from component"]):
                pass
    print_costs("upload to first reply", costs["upload"], costs["from component"])
    print_costs("stopped worker to first reply", costs["restart"], costs["from compiled"])


def compare_requests(component: Path, compiled: Path | None, rounds: int) -> None:
    with tenure() as server, contextlib.ExitStack() as stack:
        sites = {"tenure": server.add_tenant("t")}
        server.upload("t", component)
        if compiled:
            sites["wasmtime"] = stack.enter_context(wasmtime(compiled))
        costs: dict[str, list[float]] = {"tenure": [], "wasmtime": []}
        for site in sites.values():
            site.get(WARM_UP_REQUESTS)
        for _ in range(rounds):
            for name, site in sites.items():
                costs[name].append(site.cpu_ms_per_request(ROUND_REQUESTS))
    print_row("request in a fresh instance, CPU ms", costs["tenure"], costs["wasmtime"])


def compare_rests(component: Path, compiled: Path | None, tenants: int) -> None:
    theirs = [wasmtime_at_rest(compiled, tenants)] if compiled else []
    ours = tenure_at_rest(component, tenants)
    print_row("idle tenant, MiB", [ours.mib], [each.mib for each in theirs])
    print_row(
        "the same without files' pages, MiB", [ours.unreclaimable_mib], [each.unreclaimable_mib for each in theirs]
    )
    print_costs("idle tenant to first reply", ours.wakes, [cost for each in theirs for cost in each.wakes])


def main() -> None:
    figures = ["upload", "restart", "request", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("components", nargs="+", type=Path)
    parser.add_argument("--only", action="append", choices=figures, help="may be repeated")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--tenants", type=int, default=20)
    parser.add_argument("--no-peer", action="store_true", help="leave Wasmtime out")
    args = parser.parse_args()
    wanted = args.only or figures
    if not args.no_peer and not WASMTIME.exists():
        raise SystemExit("Wasmtime is missing: run bench/install-wasmtime.sh first, or give --no-peer")

    for component in args.components:
        print(f"{component.name}, {component.stat().st_size / 1e6:.1f} MB", flush=True)
        compiled = None if args.no_peer else compile_for_wasmtime(component)
        if "upload" in wanted or "restart" in wanted:
            compare_starts(component, compiled, args.rounds, "upload" in wanted)
        if "request" in wanted:
            compare_requests(component, compiled, args.rounds)
        if "memory" in wanted:
            compare_rests(component, compiled, args.tenants)


if __name__ == "__main__":
    main()
