"""The collector as a tenant and an operator see it."""

from collections import Counter
from pathlib import Path

import pytest
from harness import GUESTS, status_kib, wait_until

MIB = 1 << 20
TIERS = ["baseline", "optimized"]


def start(daemon, instances=("one",), length=1000, **settings):
    vm = daemon.add_tenant("acme", timeout="2m", **settings)
    vm.Compile(name="collector", source=(GUESTS / "collector.wat").read_bytes())
    for name in instances:
        vm.CreateInstance(name=name, module="collector")
        vm.call("prepare", length, instance=name)
    return vm


def barriers_run_by(vm, function, count):
    before = Counter(dict(vm.GetGcStats().barrier_executions))
    vm.call(function, count, instance="one")
    return Counter(dict(vm.GetGcStats().barrier_executions)) - before


@pytest.mark.parametrize("tier", TIERS)
def test_barriers_are_counted_exactly(daemon, tier):
    vm = start(daemon, **{"gc.count_barriers": "true", "jit.tier": tier})
    assert barriers_run_by(vm, "store_null", 11) == {"pre/inactive": 11, "post/null": 11}
    assert barriers_run_by(vm, "store_old_in_old", 12) == {"pre/inactive": 12, "post/same_region": 12}
    assert barriers_run_by(vm, "store_old_in_young", 13) == {"pre/inactive": 13, "post/young": 13}
    assert barriers_run_by(vm, "store_young_in_old", 14) == {"pre/inactive": 14, "post/enqueued": 1, "post/dirty": 13}
    assert barriers_run_by(vm, "fill", 5) == {"array_pre/inactive": 5, "array_post/enqueued": 1, "array_post/dirty": 4}
    assert barriers_run_by(vm, "read_weak", 6) == {"weak_load/inactive": 6}


def test_hashes_survive_moves_and_weak_references_clear(daemon):
    vm = start(daemon)
    first_hash = vm.number("hash_of_young", instance="one")
    for kind in ("young", "mark", "mixed", "full"):
        vm.Collect(kind=kind)
        assert vm.number("hash_of_young", instance="one") == first_hash
        assert not vm.number("weak_is_cleared", instance="one")
    vm.call("drop_old", instance="one")
    vm.Collect(kind="mark")
    assert vm.number("weak_is_cleared", instance="one")


@pytest.mark.parametrize("tier", TIERS)
def test_calls_share_a_heap_under_stress(daemon, tier):
    names = ["one", "two", "three"]
    vm = start(daemon, names, threads=3, **{"gc.stress": "true", "gc.verify": "true", "jit.tier": tier})
    for call in [vm.call("turn_over", 100_000, instance=name, future=True) for name in names]:
        call.result()
    stats = vm.GetGcStats()
    assert all(stats.collections[kind] for kind in ("young", "mixed", "mark"))
    assert stats.barrier_enqueued["pre"] and stats.queue_processed["satb"] and not stats.worker_restarts


def test_old_space_turns_over_with_no_full_collection(daemon):
    vm = start(daemon, length=500_000, memory="96MiB")
    vm.call("turn_over", 8_000_000, instance="one")
    collections = vm.GetGcStats().collections
    assert collections["mark"] and collections["mixed"]
    assert collections["full"] == 1  # The one that `prepare` asks for.


def has_collector_thread(pid):
    try:
        return any(path.read_text() == "tenure-gc\n" for path in Path(f"/proc/{pid}/task").glob("*/comm"))
    except OSError:  # A thread has just ended.
        return has_collector_thread(pid)


def test_an_idle_tenant_gives_back_memory_and_its_collector_thread(daemon):
    vm = start(daemon, length=2_000_000)
    worker = daemon.worker_pid("acme")
    call = vm.call("turn_over", 3_000_000, instance="one", future=True)
    wait_until(lambda: has_collector_thread(worker))
    call.result()
    busy_kib = status_kib(worker, "RssAnon")
    vm.DeleteInstance(name="one")
    wait_until(lambda: vm.GetGcStats().memory_bytes < 4 * MIB and status_kib(worker, "RssAnon") < busy_kib / 5)
    wait_until(lambda: not has_collector_thread(worker))
