"""Guests that know nothing of durability keep their state across kill -9. Kotlin's is in ../test_durable.py."""

import json
import signal

import pytest
from api import fails
from built import RECIPES


@pytest.mark.parametrize("language", ["go", "js", "quickjs", "python"])
def test_state_outlasts_a_crash_and_a_failure(daemon, language):
    def count(number):
        (result,) = vm.call("count", number, module="tally", instance="t").results
        return json.loads(result.json) if result.json else result.i32

    vm = daemon.add_tenant("acme")
    daemon.vmctl("-t", "acme", "compile", RECIPES / f"tally/{language}.wasm", "--name", "tally")
    for turn in range(1, 4):
        assert [count(number) for number in range(1, 301)] == [turn] * 300
        with fails("ABORTED"):
            count(0)
        assert count(1000) == turn
        written = daemon.metric("tenure_committed_bytes_total") / daemon.metric("tenure_commits_total")
        vm = daemon.restart(signal.SIGKILL).vm("acme")
    print(f"{language}: {written:.0f} bytes a commit, {vm.ListInstances().instances[0].state_bytes} stored")
