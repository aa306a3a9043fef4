"""What a running worker has mapped, and where."""

import os
import signal
from pathlib import Path

import pytest
from harness import IS_SANITIZED, wait_until


def mappings(daemon, tenant):
    """The start, the permissions and the name of each, once the tenant has run a call."""
    assert daemon.vm(tenant).number("add", 1, 2) == 3
    rows = [line.split() for line in Path(f"/proc/{daemon.worker_pid(tenant)}/maps").read_text().splitlines()]
    return [(int(row[0].split("-")[0], 16), row[1], row[5] if len(row) > 5 else "") for row in rows]


def addresses(daemon, tenants, name):
    return {next(start for start, _, path in mappings(daemon, tenant) if name in path) for tenant in tenants}


def test_code_has_no_writable_mapping(daemon, vm):
    found = mappings(daemon, "acme")
    assert [permissions for _, permissions, name in found if "tenure-code" in name] == ["r-xp"]
    assert not [name for _, permissions, name in found if permissions.startswith("rwx")]
    assert not [name for _, permissions, name in found if permissions == "r-xs"]


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer has its own layout")
def test_forked_workers_have_their_code_at_different_addresses(daemon):
    for name in "abc":
        daemon.add_tenant(name)
    assert len(addresses(daemon, "abc", "libc.so")) == 1
    assert len(addresses(daemon, "abc", "tenure-code")) == 3


def test_tenants_with_hosts_share_no_layout(daemon, vm):
    daemon.add_tenant("a", hosts="a.example.com")
    daemon.add_tenant("b")
    daemon.admin().UpdateTenant(name="b", settings={"hosts": "b.example.com"})
    for part in "libc.so", "tenure-worker", "[stack]":
        assert len(addresses(daemon, ["a", "b", "acme"], part)) == 3


def test_each_worker_after_a_crash_has_a_new_layout(daemon, vm):
    seen = addresses(daemon, ["acme"], "libc.so")
    for _ in range(2):
        os.kill(daemon.worker_pid("acme"), signal.SIGSEGV)
        wait_until(lambda: not daemon.tenant("acme").worker_pid)
        seen |= addresses(daemon, ["acme"], "libc.so")
    assert len(seen) == 3
