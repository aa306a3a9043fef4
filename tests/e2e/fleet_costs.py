"""What one daemon costs its PostgreSQL server: statements, bytes of log, and the CPU time of the server's processes."""

import contextlib
import tempfile
import time
from pathlib import Path

from harness import Daemon, children_of
from members import COUNTER
from postgres import Postgres

CALLS, IDLE_SECONDS, CROWD = 2048, 10, 32


class Meter:
    def __init__(self, server):
        self.server = server
        server.sql("CREATE EXTENSION pg_stat_statements")

    def read(self):
        calls = "SELECT sum(calls) FROM pg_stat_statements WHERE query NOT LIKE '%pg_stat_statements%'"
        statements, log = self.server.sql(f"SELECT ({calls}), pg_current_wal_insert_lsn() - '0/0'").split("|")
        return int(statements), int(log)

    def cpu_ns(self):
        times = {}
        for pid in children_of(self.server.process.pid):
            with contextlib.suppress(OSError):
                times[pid] = int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])
        return times

    def measure(self, work):
        """Also gives the seconds that it took. The meter's own sessions are left out of the CPU time."""
        counts, cpu, start = self.read(), self.cpu_ns(), time.monotonic()
        work()
        seconds, cpu_us = (
            time.monotonic() - start,
            sum(ns - cpu.get(pid, 0) for pid, ns in self.cpu_ns().items()) / 1000,
        )
        return [*(after - before for before, after in zip(counts, self.read(), strict=True)), cpu_us], seconds


def in_turn(call):
    return lambda: [call(number) for number in range(CALLS)]


def in_crowds(call):
    return lambda: [[each.result() for each in [call(n) for n in range(CROWD)]] for _ in range(CALLS // CROWD)]


def report(daemon, meter):
    vm = daemon.add_tenant("acme", queue=2 * CROWD)
    vm.Compile(name="counter", source=COUNTER)
    for number in range(CROWD):
        vm.CreateInstance(name=f"i{number}", module="counter")
    workloads = {
        "A call without state": in_turn(lambda _: vm.call("get", module="counter")),
        "A call that reads an instance": in_turn(lambda _: vm.call("get", instance="i0")),
        "A call that commits, alone": in_turn(lambda _: vm.call("next", instance="i0")),
        f"The same, on {CROWD} instances at once": in_crowds(lambda n: vm.call("next", instance=f"i{n}", future=True)),
        f"The same, {CROWD} at once on one instance": in_crowds(lambda _: vm.call("next", instance="i0", future=True)),
        "A write to a bucket, alone": in_turn(lambda n: vm.PutValue(key="k", value=b"%8d" % n)),
    }
    print("| | Statements | Bytes of log | CPU, µs |\n|---|---|---|---|")
    idle, seconds = meter.measure(lambda: time.sleep(IDLE_SECONDS))
    rates = [total / seconds for total in idle]
    print("| An idle daemon, each second | {:.1f} | {:.0f} | {:.0f} |".format(*rates))
    for name, work in workloads.items():
        totals, seconds = meter.measure(work)
        costs = [max(total - rate * seconds, 0) / CALLS for total, rate in zip(totals, rates, strict=True)]
        print("| {} | {:.1f} | {:.0f} | {:.0f} |".format(name, *costs))


def main():
    with (
        Postgres(on_disk=True, shared_preload_libraries="pg_stat_statements") as server,
        tempfile.TemporaryDirectory() as home,
    ):
        meter = Meter(server)
        daemon = Daemon(home, state_dir=None, store=server.url(server.new_schema())).start()
        try:
            report(daemon, meter)
        finally:
            daemon.stop()


if __name__ == "__main__":
    main()
