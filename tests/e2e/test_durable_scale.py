"""What durable instances cost in large numbers and at large sizes. Times are the CPU's, so a busy machine will do."""

import collections
import os
import statistics
from pathlib import Path

import pytest
from api import ROOT
from harness import built_guest, wait_until

pytestmark = pytest.mark.heavy


def cpu_ms(*pids):
    tasks = [task for pid in pids for task in Path(f"/proc/{pid}/task").iterdir()]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e6


def process_cpu_ms(*pids):
    """Also counts threads that have ended, but in coarser steps."""
    fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split() for pid in pids]
    return sum(int(each[11]) + int(each[12]) for each in fields) * 1000 / os.sysconf("SC_CLK_TCK")


def in_parallel(start, count):
    """Yields the number that each call returns."""
    calls = collections.deque()
    for number in range(count):
        calls.append(start(number))
        if len(calls) == 64:
            yield calls.popleft().result().results[0].i32
    yield from (call.result().results[0].i32 for call in calls)


def test_100000_kotlin_instances_answer_in_256_mib(daemon):
    count = 100_000
    vm = daemon.add_tenant("acme", memory="256MiB", max_state="4GiB")
    vm.Compile(name="cart", source=built_guest("Cart").read_bytes())
    expected = [number + 1 for number in range(count)]
    adding = in_parallel(lambda n: vm.call("add", n, n + 1, module="cart", instance=f"c{n}", future=True), count)
    assert list(adding) == expected
    pids = daemon.process.pid, daemon.worker_pid("acme")
    before, restores = process_cpu_ms(*pids), daemon.metric("tenure_instance_restores_total")
    assert list(in_parallel(lambda n: vm.call("total", instance=f"c{n}", future=True), count)) == expected
    each = (process_cpu_ms(*pids) - before) / count
    print(f"{each:.3f} ms of CPU to wake one, in daemon and worker; {vm.ListInstances(page_size=1).instances}")
    assert daemon.metric("tenure_instance_restores_total") - restores == count
    assert each < 1


def cost_of_a_change(daemon, kind, size):
    """The median CPU time, and the mean bytes with the folds that fall due."""
    rounds, calls = 15, 200
    tenant = f"{kind}{size}"
    vm = daemon.add_tenant(tenant, memory="512MiB", max_state="1GiB")
    vm.Compile(name="large", source=(ROOT / "tests/snapshot/large.wat").read_bytes())
    vm.call(f"fill_{kind}", size, module="large", instance="a")
    pids = daemon.process.pid, daemon.worker_pid(tenant)
    written, times = daemon.metric("tenure_committed_bytes_total", tenant=tenant), []
    for _ in range(rounds):
        before = cpu_ms(*pids)
        for number in range(calls):
            vm.call(f"change_{kind}", number * 7919, instance="a")
        times.append((cpu_ms(*pids) - before) / calls)
    written = daemon.metric("tenure_committed_bytes_total", tenant=tenant) - written
    return statistics.median(times), written / (rounds * calls)


@pytest.mark.parametrize("kind", ["objects", "memory"])
def test_a_change_costs_the_same_in_100_mb_as_in_100_kb(daemon, kind):
    small, large = (cost_of_a_change(daemon, kind, size) for size in (100_000, 100_000_000))
    print(f"{kind}: {small[0]:.3f} ms and {small[1]:.0f} bytes in 100 KB; {large[0]:.3f} and {large[1]:.0f} in 100 MB")
    assert large[0] <= 2 * small[0] and large[1] <= 2 * small[1]


def test_an_idle_instance_leaves_memory(daemon, vm):
    assert vm.number("next", module="probe", instance="a") == 1
    pid = daemon.worker_pid("acme")
    assert daemon.metric("tenure_durable_instances_in_memory") == 1
    wait_until(lambda: daemon.metric("tenure_durable_instances_in_memory") == 0, seconds=90)
    assert vm.number("next", instance="a") == 2
    assert (daemon.worker_pid("acme"), daemon.metric("tenure_instance_restores_total")) == (pid, 1)
