"""What calls cost, by call and by module, and a tenant's view of its limits."""

import json

import pytest
from api import fails
from harness import PROBE
from web import Site

MIB = 1 << 20
GROWER = b"""(module (memory 1) (func (export "grow") (param i32) (drop (memory.grow (local.get 0))))
                                (func (export "grow-and-trap") (drop (memory.grow (i32.const 64))) unreachable))"""


def test_wall_time_includes_waits(vm):
    usage = vm.call("sleep", 200).usage
    assert usage.wall_ns >= 200_000_000 > usage.cpu_ns


def test_peak_memory_has_the_linear_memory_of_this_call_only(vm):
    vm.Compile(name="grower", source=GROWER)
    assert [vm.call("grow", pages, module="grower").usage.peak_memory_bytes // MIB for pages in (160, 16)] == [10, 1]
    with fails("ABORTED") as failure:
        vm.call("grow-and-trap", module="grower")
    assert failure.fault.usage.peak_memory_bytes // MIB == 4
    vm.CreateInstance(name="kept", module="grower")
    assert [vm.call("grow", 32, instance="kept").usage.peak_memory_bytes // MIB for _ in range(2)] == [2, 4]


def test_peak_memory_has_what_is_kept_in_the_heap_and_not_all_garbage(daemon):
    vm = daemon.add_tenant("acme", memory="64MiB", timeout="none")
    assert 30 * MIB <= vm.call("keep", 30 << 10).usage.peak_memory_bytes < 64 * MIB
    churned = vm.call("churn", 20_000_000).usage
    assert churned.allocated_bytes > 200 * MIB and MIB < churned.peak_memory_bytes < 64 * MIB


def totals(daemon, module, tenant="acme"):
    names = ("calls", "failures", "cpu_seconds")
    return [daemon.metric(f"tenure_module_{name}_total", tenant=tenant, module=module) for name in names]


def test_calls_failures_and_cpu_by_module(daemon, vm):
    vm.Compile(name="other", source=PROBE.read_bytes())
    vm.Compile(name="unused", source=PROBE.read_bytes())
    vm.CreateInstance(name="kept", module="other")
    daemon.add_tenant("globex").call("add", 1, 2)
    fresh = [vm.call("churn", 100_000).usage.cpu_ns for _ in range(2)]
    with fails("ABORTED") as failure:
        vm.call("trap")
    fresh.append(failure.fault.usage.cpu_ns)
    with fails("NOT_FOUND"):
        vm.call("missing")
    with fails("NOT_FOUND"):
        vm.call("add", 1, 2, module="missing")
    named = vm.call("churn", 100_000, instance="kept").usage.cpu_ns

    assert totals(daemon, "probe") == [4, 2, pytest.approx(sum(fresh) / 1e9)]
    assert totals(daemon, "other") == [1, 0, pytest.approx(named / 1e9)]
    assert totals(daemon, "probe", "globex")[:2] == [1, 0]
    assert not any(f'module="{name}"' in daemon.get("/metrics") for name in ("unused", "missing"))
    vm.DeleteModule(name="probe")
    assert 'tenant="acme",module="probe"' not in daemon.get("/metrics")


def test_http_requests_count_for_their_module(start_daemon):
    site = Site(start_daemon)
    assert site.request("/env").status == 200
    calls, failures, cpu = totals(site.daemon, "cgi")
    assert (calls, failures) == (1, 0) and cpu > 0


def test_a_tenant_reads_its_own_limits(daemon):
    daemon.add_tenant("acme", memory="64MiB", max_modules=7).CreateInstance(name="kept", module="probe")
    daemon.add_tenant("globex")
    token = daemon.admin().CreateToken(tenant="acme").secret
    limits = daemon.vm(token=token).GetLimits()
    assert dict(limits.settings) == {k: v for k, v in daemon.tenant("acme").settings.items() if k != "plugins"}
    assert [limits.used[key] for key in ("max_modules", "max_storage", "max_instances")] == [1, PROBE.stat().st_size, 1]
    assert 0 < limits.used["memory"] < 64 * MIB and set(limits.used) <= set(limits.settings)
    with fails("PERMISSION_DENIED"):
        daemon.vm("globex", token).GetLimits()

    (daemon.home / "token").write_text(token)
    command = ["--token-file", daemon.home / "token", "limits"]
    rows = [line.split() for line in daemon.vmctl(*command).stdout.decode().splitlines()]
    assert ["max_modules", "1", "7"] in rows and ["timeout", "-", "10s"] in rows
    assert json.loads(daemon.vmctl(*command, "-o", "json").stdout)["settings"]["memory"] == "64MiB"
