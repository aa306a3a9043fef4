"""Real Kotlin programs as a service."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from api import ROOT, fails
from harness import built_guest

SAMPLES = ROOT / "bench/guests"


def add_rules(daemon, tenant, **settings):
    vm = daemon.add_tenant(tenant, **settings)
    daemon.vmctl("-t", tenant, "compile", built_guest("rules"))
    return vm


def quotes(vm):
    reply = vm.call("handle", module="rules", stdin=(SAMPLES / "order.json").read_bytes())
    return reply.stdout == (SAMPLES / "quote.json").read_bytes()


@pytest.mark.parametrize("tier", ["baseline", "optimized", "tiered"])
def test_each_tier_runs_kotlin(daemon, tier):
    vm = add_rules(daemon, "acme", **{"jit.tier": tier})
    assert quotes(vm)
    vm.Compile(name="graph", source=built_guest("graph").read_bytes())
    assert vm.Execute(module="graph", argv=["10000"]).stdout == (SAMPLES / "expected/graph.small.txt").read_bytes()


def test_two_tenants_turn_an_order_into_a_quote(daemon):
    for tenant in ("acme", "globex"):
        assert quotes(add_rules(daemon, tenant))
        done = daemon.vmctl("-t", tenant, "exec", "rules", "handle", stdin=(SAMPLES / "order.json").read_bytes())
        assert done.stdout == (SAMPLES / "quote.json").read_bytes()


@pytest.mark.parametrize(
    ("call", "status", "fragment"),
    [
        (["spin"], "DEADLINE_EXCEEDED", "timeout"),
        (["hog"], "RESOURCE_EXHAUSTED", "memory"),
        (["recurse", 0], "ABORTED", "`stack`"),
        (["fail"], "ABORTED", "out of stock"),
    ],
)
def test_one_tenant_fails_while_the_other_answers(daemon, call, status, fragment):
    unruly = add_rules(daemon, "unruly", memory="64MiB", timeout="1s" if call == ["spin"] else "30s")
    steady = add_rules(daemon, "steady")
    with ThreadPoolExecutor() as pool:
        failing = pool.submit(unruly.call, *call, module="rules")
        while not failing.done():
            assert quotes(steady)
    with fails(status, fragment):
        failing.result()
    assert quotes(steady) and quotes(unruly)


def test_graph_shows_in_its_own_tenants_figures_only(daemon):
    busy, quiet = daemon.add_tenant("busy", timeout="none"), add_rules(daemon, "quiet")
    daemon.vmctl("-t", "busy", "compile", built_guest("graph"))
    done = daemon.vmctl("-t", "busy", "exec", "graph", "--", "400000")
    assert done.stdout == (SAMPLES / "expected/graph.large.txt").read_bytes()
    assert quotes(quiet)
    for name, vm in (("busy", busy), ("quiet", quiet)):
        stats = vm.GetGcStats()
        figures = [
            sum(stats.collections.values()),
            stats.barrier_enqueued["post"],
            stats.queue_processed["dirty_card"],
            daemon.metric("tenure_gc_collections_total", tenant=name),
            daemon.metric("tenure_barrier_enqueued_total", tenant=name, barrier="post"),
            daemon.metric("tenure_queue_processed_total", tenant=name, queue="dirty_card"),
        ]
        assert all(figures) if vm is busy else not any(figures), figures
