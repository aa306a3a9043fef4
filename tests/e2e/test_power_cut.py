"""What has been acknowledged outlasts the loss of every write that was not synced."""

import signal

import pytest


@pytest.mark.parametrize("ignores_sync", [False, True])
def test_a_write_is_synced_before_it_is_acknowledged(daemon, vm, ignores_sync):
    vm = daemon.cut_power_at_each_stop(ignores_sync).vm("acme")
    for put in [vm.PutValue(key=str(number), value=bytes(50_000), future=True) for number in range(200)]:
        put.result()
    vm.SetVariable(name="A", value="1")
    vm = daemon.restart(signal.SIGKILL).vm("acme")
    kept = len(vm.ListKeys().keys), len(vm.ListVariables().variables)
    assert kept == ((0, 0) if ignores_sync else (200, 1))
