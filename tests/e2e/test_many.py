"""Many tenants on one daemon."""

import contextlib
import time

import grpc
from harness import PROBE
from neighbours import unruly_neighbours


def test_a_ninth_tenant_has_no_failed_call_beside_eight_unruly_ones(daemon, vm):
    vm.CreateInstance(name="kept", module="probe")
    calls, deadline = 0, time.monotonic() + 60
    with unruly_neighbours(daemon) as statuses:
        while calls < 500 or not all(statuses.values()):
            calls += 1
            assert vm.number("next", instance="kept") == calls and time.monotonic() < deadline
            if calls % 100 == 0:
                assert daemon.metric("tenure_calls_total", tenant="acme") == calls
    assert "DEADLINE_EXCEEDED" in statuses["spin-1"] and "RESOURCE_EXHAUSTED" in statuses["hog-1"]
    assert "ABORTED" in statuses["recurse"] and "RESOURCE_EXHAUSTED" in statuses["flood-reply"]
    assert (
        daemon.metric("tenure_worker_restarts_total")
        == daemon.metric("tenure_worker_restarts_total", tenant="killed")
        > 0
    )


def test_a_thousand_tenants_answer_at_once(start_daemon):
    names = [f"t{number}" for number in range(1000)]
    daemon = start_daemon(
        defaults={"timeout": "60s"}, tenants={name: {"modules": {"probe": str(PROBE)}} for name in names}
    )
    clients = [daemon.vm(name) for name in names]
    for creation in [vm.CreateInstance(name="kept", module="probe", future=True) for vm in clients]:
        creation.result()
    sums = [vm.call("add", number, 1, instance="kept", future=True) for number, vm in enumerate(clients)]
    assert [each.result().results[0].i32 for each in sums] == list(range(1, 1001))
    assert daemon.metric("tenure_daemon_workers") == daemon.metric("tenure_calls_total", outcome="ok") == 1000
    listed = daemon.admin().ListTenants(with_stats=True).tenants
    assert [(each.name, each.stats.calls["ok"]) for each in listed] == [(name, 1) for name in sorted(names)]


def test_a_long_list_of_tenants_may_be_abandoned_or_changed_while_it_is_made(start_daemon):
    names = sorted(f"t{number}" for number in range(2000))
    admin = start_daemon(tenants=dict.fromkeys(names), state_dir=None).admin()
    for number in range(5):
        listing = admin.ListTenants(future=True)
        with contextlib.suppress(grpc.RpcError):
            admin.ListTenants(with_stats=True, deadline=0.005)
        admin.CreateTenant(name=f"a{number}")
        assert [each.name for each in listing.result().tenants if each.name.startswith("t")] == names
