"""The collector as a tenant and an operator see it."""

import statistics
from collections import Counter
from pathlib import Path

import pytest
from api import ROOT, fails
from harness import GUESTS, IS_SANITIZED, built_guest, status_kib, wait_until
from test_scheduling import Waiters

MIB = 1 << 20
TIERS = ["baseline", "optimized"]


def start(daemon, instances=("one",), length=1000, **settings):
    vm = daemon.add_tenant("acme", timeout="2m", **settings)
    vm.Compile(name="collector", source=(GUESTS / "collector.wat").read_bytes())
    for name in instances:
        vm.CreateInstance(name=name, module="collector", volatile=True)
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


def shapes(daemon, **settings):
    """Calls a function of heap_shapes.wat on a fresh instance, and gives its results."""
    vm = daemon.add_tenant("acme", timeout="2m", **settings)
    vm.Compile(name="shapes", source=(GUESTS / "heap_shapes.wat").read_bytes())
    return lambda *call: [result.i32 for result in vm.call(*call, module="shapes", deadline=120).results]


@pytest.mark.parametrize(
    "endless",
    [("comb", 1 << 20), ("rope", 1 << 20), ("keep_special", 1 << 20, 0), ("keep_special", 1 << 20, 1)],
    ids=["comb", "rope", "hashes", "weak"],
)
def test_no_shape_of_heap_takes_the_worker_far_past_its_memory(daemon, endless):
    call = shapes(daemon, memory="48MiB")
    assert call("fan_in", 8_000_000, 3) == [3]
    with fails("RESOURCE_EXHAUSTED", "`memory`"):
        call(*endless)
    assert call("keep", 32) == [32]
    if not IS_SANITIZED:
        # Beside `memory`: the program, two remembered sets of 3 MiB, and an evacuation's stack.
        assert status_kib(daemon.worker_pid("acme"), "VmHWM") < 64 * 1024


def test_arrays_of_the_largest_sizes(daemon):
    if IS_SANITIZED:
        pytest.skip("the sanitizer's shadow leaves the heap under 2 GiB")
    call = shapes(daemon, memory="8GiB")
    with fails("RESOURCE_EXHAUSTED", "2^31 - 1 elements"):
        call("bytes", -(1 << 31))
    with fails("RESOURCE_EXHAUSTED", "3.5 GiB"):
        call("longs", 3584 * MIB // 8)
    assert call("bytes", (1 << 31) - 1) == [7]


@pytest.mark.heavy
@pytest.mark.parametrize(("kind", "element_size"), [("longs", 8), ("references", 4)])
def test_one_array_may_fill_the_heap(daemon, kind, element_size):
    call = shapes(daemon, memory="8GiB")
    with fails("RESOURCE_EXHAUSTED", "3.5 GiB"):
        call(kind, 3575 * MIB // element_size)
    assert call(kind, 3550 * MIB // element_size) == [7]


@pytest.mark.heavy
def test_the_heap_holds_three_and_a_half_gib(daemon):
    call = shapes(daemon, memory="8GiB")
    with fails("RESOURCE_EXHAUSTED", "3.5 GiB"):
        call("keep", 3590)
    assert call("keep", 3550) == [3550]


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("call", "result"),
    [(("keep", 1800, MIB), 1800), (("keep", 3400, MIB), 3400), (("ring", 12, 400_000_000, 200), -938806424)],
    ids=["half", "all", "ring"],
)
def test_large_arrays_are_packed_when_addresses_run_out(daemon, call, result):
    vm = daemon.add_tenant("acme", timeout="2m", memory="4GiB")
    vm.Compile(name="arrays", source=(GUESTS / "large_arrays.wat").read_bytes())
    assert vm.number(*call, module="arrays", deadline=120) == result


def test_the_call_that_hoards_is_stopped_and_not_one_that_makes_garbage(daemon):
    call = shapes(daemon, memory="24MiB", threads=2)
    vm = daemon.vm("acme")
    litter = vm.call("litter", module="shapes", future=True)
    wait_until(lambda: vm.GetGcStats().allocated_bytes > 100 * MIB)
    for _ in range(5):
        with fails("RESOURCE_EXHAUSTED", "`memory`"):
            call("comb", 1 << 20)
    assert litter.cancel()


def median_young_pause_ms(vm):
    """Each pause follows a call of the Kotlin module."""
    order = (ROOT / "bench/guests/order.json").read_bytes()
    for _ in range(25):
        vm.call("handle", module="rules", stdin=order)
        vm.Collect(kind="young")
    pauses = [event.pause_ns / 1e6 for event in vm.WatchGc() if event.kind == "young"]
    return statistics.median(pauses[-21:])


def add_kotlin_tenant(daemon, **settings):
    vm = daemon.add_tenant("acme", timeout="none", memory="4GiB", **settings)
    vm.Compile(name="rules", source=built_guest("rules").read_bytes())
    return vm


@pytest.mark.skipif(IS_SANITIZED, reason="it compares times")
def test_idle_instances_do_not_lengthen_young_pauses(daemon):
    count = 15_000
    vm = add_kotlin_tenant(daemon, max_instances=count)
    alone = median_young_pause_ms(vm)
    for number in range(count):
        vm.CreateInstance(name=f"idle{number}", module="rules", volatile=True)
    beside = median_young_pause_ms(vm)
    print(f"median young pause: {alone:.3f} ms alone, {beside:.3f} ms beside {count} instances")
    assert beside < alone + 1


@pytest.mark.skipif(IS_SANITIZED, reason="it compares times")
def test_waiting_calls_do_not_lengthen_young_pauses(start_daemon):
    count = 10_000
    daemon = start_daemon(max_streams=2 * count)
    vm = add_kotlin_tenant(daemon, queue=count)
    vm.Compile(name="waiting", source=(GUESTS / "waiting.wat").read_bytes())
    alone = median_young_pause_ms(vm)
    begun = vm.GetGcStats().queue_processed["call"]
    waiters = Waiters(daemon, count)
    wait_until(lambda: vm.GetGcStats().queue_processed["call"] == begun + count)
    beside = median_young_pause_ms(vm)
    print(f"median young pause: {alone:.3f} ms alone, {beside:.3f} ms beside {count} calls")
    assert beside < alone + 1
    vm.Collect(kind="mixed")
    assert waiters.finish() == list(range(count))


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
    wait_until(lambda: vm.GetGcStats().memory_bytes < 4 * MIB)
    # The sanitizer keeps what is freed.
    wait_until(lambda: IS_SANITIZED or status_kib(worker, "RssAnon") < busy_kib / 5)
    wait_until(lambda: not has_collector_thread(worker))
