"""Measures one tenant's latency, alone and beside eight unruly ones, and the time to a tenant's first reply."""

import argparse
import statistics
import struct
import subprocess
import tempfile
import time
from pathlib import Path

from api import message_class
from harness import PROBE, Daemon, wait_until
from neighbours import unruly_neighbours

CALLS_A_SECOND = 500
NEW_TENANTS = 20


def latencies_us(daemon, request, seconds):
    """From h2load, so that this process's own threads do not show in them."""
    body, log = daemon.home / "request.bin", daemon.home / "latencies.tsv"
    message = message_class("tenure.v1.ExecuteRequest")(instance="kept", **request).SerializeToString()
    body.write_bytes(struct.pack(">BI", 0, len(message)) + message)
    log.unlink(missing_ok=True)
    load = ["-c1", f"--rps={CALLS_A_SECOND}", f"-D{seconds}", "-d", body, f"--log-file={log}"]
    headers = ["-Hcontent-type: application/grpc", "-Hx-tenant: steady"]
    url = "http://localhost/tenure.v1.Vm/Execute"
    subprocess.run(["h2load", "-B", daemon.address, *load, *headers, url], check=True, capture_output=True)
    times = [int(line.split()[2]) for line in log.read_text().splitlines()]
    calls = daemon.vm("steady").GetGcStats().calls
    assert calls["ok"] >= len(times) and sum(calls.values()) == calls["ok"], calls
    return times


def report(what, times_us):
    cuts = statistics.quantiles(times_us, n=100)
    print(f"{what:36} p50 {cuts[49] / 1000:6.2f} ms, p99 {cuts[98] / 1000:6.2f} ms, {len(times_us)} calls, none failed")


def timed_ms(action, *arguments, **fields):
    start = time.perf_counter()
    action(*arguments, **fields)
    return (time.perf_counter() - start) * 1000


def measure_first_replies(daemon, source, request):
    def from_nothing(name):
        daemon.admin().CreateTenant(name=name, settings={"idle_timeout": "1ms"})
        daemon.vm(name).Compile(name="m", source=source)
        daemon.vm(name).Execute(module="m", **request)

    names = [f"new{number}" for number in range(NEW_TENANTS)]
    new = [timed_ms(from_nothing, name) for name in names]
    wait_until(lambda: not daemon.admin().GetDaemon().workers)
    cold = [timed_ms(daemon.vm(name).Execute, module="m", **request) for name in names]
    print(f"{'create, compile and first reply':36} median {statistics.median(new):.1f} ms")
    print(f"{'first reply without a worker':36} median {statistics.median(cold):.1f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--module", type=Path, default=PROBE)
    parser.add_argument("--function", default="next")
    parser.add_argument("--stdin", type=Path)
    parser.add_argument("--seconds", type=int, default=5)
    options = parser.parse_args()
    source = options.module.read_bytes()
    request = {"function": options.function, "stdin": options.stdin.read_bytes() if options.stdin else b""}
    with tempfile.TemporaryDirectory(prefix="tenure-") as home:
        daemon = Daemon(home).start()
        try:
            measure_first_replies(daemon, source, request)
            vm = daemon.add_tenant("steady")
            vm.Compile(name="m", source=source)
            vm.CreateInstance(name="kept", module="m", volatile=True)
            latencies_us(daemon, request, 2)
            report("alone", latencies_us(daemon, request, options.seconds))
            with unruly_neighbours(daemon):
                report("beside eight unruly tenants", latencies_us(daemon, request, options.seconds))
        finally:
            daemon.stop()


if __name__ == "__main__":
    main()
