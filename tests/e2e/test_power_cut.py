"""What has been acknowledged outlasts the loss of every write that was not synced."""

import contextlib
import random
import signal
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from components import invoke, world_guest
from harness import wait_until


@pytest.mark.parametrize("ignores_sync", [False, True])
def test_a_write_is_synced_before_it_is_acknowledged(daemon, vm, ignores_sync):
    vm = daemon.cut_power_at_each_stop(ignores_sync).vm("acme")
    for put in [vm.PutValue(key=str(number), value=bytes(50_000), future=True) for number in range(200)]:
        put.result()
    vm.SetVariable(name="A", value="1")
    vm = daemon.restart(signal.SIGKILL).vm("acme")
    kept = len(vm.ListKeys().keys), len(vm.ListVariables().variables)
    assert kept == ((0, 0) if ignores_sync else (200, 1))


def increment_until_cut_off(vm, sums):
    with contextlib.suppress(grpc.RpcError):
        while True:
            sums.append(invoke(vm, "increment", "visits", 1, module="data")["ok"])


@pytest.mark.parametrize("cuts_power", [False, True])
def test_no_acknowledged_increment_is_lost_to_kill_9(daemon, vm, cuts_power):
    vm.Compile(name="data", source=world_guest("data").read_bytes())
    if cuts_power:
        daemon.cut_power_at_each_stop()
    chance, callers, stored = random.Random(1), 12, 0
    for _ in range(6):
        sums, wanted = [], chance.randint(50, 400)
        with ThreadPoolExecutor(callers) as pool:
            loops = [pool.submit(increment_until_cut_off, daemon.vm("acme"), sums) for _ in range(callers)]
            try:
                wait_until(lambda sums=sums, wanted=wanted: len(sums) >= wanted)
            finally:
                daemon.process.kill()
        for loop in loops:
            loop.result()
        before = stored
        stored = int(daemon.restart(signal.SIGKILL).vm("acme").GetValue(bucket="shelf", key="visits").value)
        assert len(set(sums)) == len(sums) and before < min(sums) and max(sums) <= stored
        assert stored <= before + len(sums) + callers
