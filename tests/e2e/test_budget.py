"""`memory_budget`: its default, and how it holds."""

import threading
from pathlib import Path

import pytest
from api import fails
from harness import IS_SANITIZED, PROBE, is_alive, status_kib, wait_until
from namespaces import needs_namespaces, private_tmpfs

MIB = 1 << 20


def overspend(daemon, **keys):
    """Leaves more memory in the instance `kept` than the budget allows, by lowering the budget."""
    hungry = daemon.add_tenant("hungry")
    hungry.CreateInstance(name="kept", module="probe", volatile=True)
    hungry.call("keep", 80 << 10, instance="kept")
    daemon.reload(memory_budget="64MiB", **keys)
    wait_until(lambda: "refusing new work" in daemon.log())
    return hungry


def test_past_the_budget_idle_workers_are_stopped_and_then_work_is_refused(daemon):
    idle = daemon.add_tenant("idle")
    idle_pid = daemon.worker_pid("idle")
    hungry = overspend(daemon)
    wait_until(lambda: not is_alive(idle_pid))
    with fails("RESOURCE_EXHAUSTED", "memory_budget"):
        idle.call("next")
    with fails("RESOURCE_EXHAUSTED", "memory_budget"):
        idle.Compile(name="m", source=b"(module)")
    hungry.DeleteInstance(name="kept")
    wait_until(lambda: "accepting new work" in daemon.log())
    assert idle.number("next") == 1
    assert daemon.metric("tenure_worker_restarts_total") == 0


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizer's own memory is resident too")
def test_the_budget_holds_while_twelve_tenants_allocate_at_once(start_daemon):
    daemon = start_daemon(memory_budget="300MiB", defaults={"timeout": "none"})
    tenants = [daemon.add_tenant(f"t{number}") for number in range(12)]
    for vm in tenants:
        vm.CreateInstance(name="kept", module="probe", volatile=True)
    pids = [daemon.worker_pid(f"t{number}") for number in range(12)]
    samples, done = [], threading.Event()

    def sample():
        while not done.wait(0.01):
            samples.append(sum(status_kib(pid, "RssAnon") for pid in pids) << 10)

    sampler = threading.Thread(target=sample)
    sampler.start()
    calls = [vm.call("keep", 150 << 10, instance="kept", future=True) for vm in tenants]
    errors = [error for call in calls if (error := call.exception())]
    done.set()
    sampler.join()
    assert 100 * MIB < max(samples) < 360 * MIB
    assert len(errors) >= 10
    assert all(each.code().name == "RESOURCE_EXHAUSTED" and "memory_budget" in each.details() for each in errors)
    assert daemon.metric("tenure_worker_restarts_total") == 0


def test_what_one_tenant_has_finished_with_is_lent_to_the_next(start_daemon):
    daemon = start_daemon(memory_budget="200MiB")
    tenants = [daemon.add_tenant(name) for name in ("first", "second", "third")]
    for vm in tenants * 2:
        vm.call("keep", 110 << 10)


def test_a_reload_validates_its_modules_while_the_budget_is_spent(daemon, home):
    (home / "m.wat").write_bytes(PROBE.read_bytes())
    daemon.reload(tenants={"acme": {"modules": {"probe": "m.wat"}}})
    overspend(daemon)
    (home / "m.wat").write_bytes(PROBE.read_bytes()[:500])
    with fails("INVALID_ARGUMENT", "module probe"):
        daemon.reload()
    (home / "m.wat").write_text('(module (func (export "next") (result i32) (i32.const 7)))')
    daemon.reload(memory_budget="1GiB")
    wait_until(lambda: "accepting new work" in daemon.log())
    assert daemon.vm("acme").number("next") == 7


def test_a_reload_is_refused_if_a_module_cannot_be_validated(daemon, home):
    (home / "m.wat").write_text("(module)")
    with fails("UNAVAILABLE", "module m", "could not start"):
        daemon.reload(tenants={"acme": {"plugins": str(daemon.config), "modules": {"m": "m.wat"}}})
    assert [each.name for each in daemon.admin().ListTenants().tenants] == ["default"]


@needs_namespaces
def test_the_default_follows_cgroup_v2(daemon, home):
    daemon.stop()
    with private_tmpfs(home, "/sys/fs/cgroup", "1m") as (launcher, cgroup):
        (cgroup / "memory.max").write_text(f"{500 * MIB}\n")
        assert daemon.start(executable=launcher).admin().GetDaemon().memory_budget_bytes == 400 * MIB
        (cgroup / "memory.max").write_text(f"{250 * MIB}\n")
        daemon.reload()
        assert daemon.admin().GetDaemon().memory_budget_bytes == 200 * MIB


def test_the_kernel_prefers_a_worker_to_the_daemon(daemon, vm):
    assert vm.number("next") == 1
    scores = [
        int(Path(f"/proc/{pid}/oom_score_adj").read_text()) for pid in (daemon.process.pid, daemon.worker_pid("acme"))
    ]
    assert scores == [int(Path("/proc/self/oom_score_adj").read_text()), 1000]
