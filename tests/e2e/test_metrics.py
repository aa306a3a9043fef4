"""/metrics, GetGcStats and WatchGc."""

import shutil
import subprocess
import urllib.error

import pytest
from harness import freeze, wait_until


def test_collector_figures_belong_to_the_tenant_that_ran(daemon):
    busy, quiet = daemon.add_tenant("busy"), daemon.add_tenant("quiet")
    busy.call("churn", 2_000_000)
    quiet.call("add", 1, 2)
    for name, vm in (("busy", busy), ("quiet", quiet)):
        stats = vm.GetGcStats()
        figures = [stats.collections["young"], stats.barrier_enqueued["post"], stats.queue_processed["dirty_card"]]
        assert all(figures) if vm is busy else not any(figures)
        assert figures[:2] == [
            daemon.metric("tenure_gc_collections_total", tenant=name, kind="young"),
            daemon.metric("tenure_barrier_enqueued_total", tenant=name, barrier="post"),
        ]
        assert daemon.metric("tenure_call_seconds_count", tenant=name) == stats.calls["ok"] == 1


def test_pauses_are_numbered_and_can_be_followed(vm):
    vm.Collect()
    wait_until(lambda: list(vm.WatchGc()))
    events = vm.WatchGc(follow=True)
    assert (first := next(events)).kind == "full"
    vm.Collect()
    assert (first.sequence, next(events).sequence) == (1, 2)
    events.cancel()


def test_figures_are_served_while_the_worker_stands_still(daemon, vm):
    vm.call("keep", 100)
    freeze(daemon.worker_pid("acme"))
    assert daemon.metric("tenure_allocated_bytes_total", tenant="acme") == vm.GetGcStats().allocated_bytes > 0


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_promtool_accepts_the_page(daemon):
    daemon.add_tenant("a.b-c_d", **{"gc.count_barriers": "true"}).call("churn", 1000)
    page = daemon.get("/metrics")
    assert "tenure_barrier_executions_total{" in page
    done = subprocess.run(["promtool", "check", "metrics"], input=page, capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (0, "")


def test_only_metrics_and_health_are_served(daemon):
    assert daemon.get("/healthz") == "ok\n"
    with pytest.raises(urllib.error.HTTPError, match="404"):
        daemon.get("/")
