"""Stored instances that have an idle timeout, and kept replies."""

import contextlib
import signal
import sqlite3
import time

import pytest
from harness import wait_until


def names(vm):
    return [instance.name for instance in vm.ListInstances().instances]


def test_they_expire_after_a_restart_though_nothing_calls_the_tenant(daemon, vm):
    vm.CreateInstance(name="kept", module="probe")
    vm.CreateInstance(name="slow", module="probe", idle_timeout_ms=2**64 - 1)
    for number in range(30):
        vm.CreateInstance(name=f"brief{number}", module="probe", idle_timeout_ms=3000)
    daemon.restart(signal.SIGKILL)
    wait_until(lambda: daemon.tenant("acme").instances == 2)
    assert names(daemon.vm("acme")) == ["kept", "slow"]


def test_the_timeout_runs_from_the_end_of_the_last_call(daemon, vm):
    vm.CreateInstance(name="i", module="probe", idle_timeout_ms=1500)
    vm.call("sleep", 2200, instance="i")
    ended = time.monotonic()
    wait_until(lambda: not daemon.tenant("acme").instances)
    assert time.monotonic() - ended > 1.2


def test_a_successor_does_not_inherit_the_timeout(daemon, vm):
    vm.CreateInstance(name="i", module="probe", idle_timeout_ms=1500)
    vm.DeleteInstance(name="i")
    vm.CreateInstance(name="i", module="probe")
    vm.CreateInstance(name="later", module="probe", idle_timeout_ms=2000)
    wait_until(lambda: "later" not in names(vm))
    assert names(vm) == ["i"]


def test_time_in_suspension_does_not_count(daemon, vm):
    vm.CreateInstance(name="i", module="probe", idle_timeout_ms=2000)
    daemon.admin().SuspendTenant(name="acme")
    time.sleep(2.5)
    resumed = time.monotonic()
    assert daemon.admin().ResumeTenant(name="acme").instances == 1
    wait_until(lambda: not daemon.tenant("acme").instances)
    assert time.monotonic() - resumed > 1.5


@pytest.mark.sqlite
def test_old_replies_give_their_room_back(daemon, vm):
    vm.CreateInstance(name="i", module="probe")
    for key in ("old", "new"):
        vm.call("next", instance="i", idempotency_key=key)
    before = daemon.metric("tenure_state_bytes", tenant="acme")
    daemon.stop()
    with contextlib.closing(sqlite3.connect(daemon.home / "state/tenure.db")) as database, database:
        database.execute("UPDATE replies SET expires_unix_ms = expires_unix_ms - 24 * 3600 * 1000 WHERE key = 'old'")
    vm = daemon.start().vm("acme")
    wait_until(lambda: daemon.metric("tenure_state_bytes", tenant="acme") < before)
    assert [vm.number("next", instance="i", idempotency_key=key) for key in ("new", "old")] == [2, 3]
