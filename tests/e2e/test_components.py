"""Limits and inspection inside a component, whose code runs on a coroutine in the sandbox."""

import json
import re

import pytest
from api import fails
from harness import built_guest, wait_until


@pytest.fixture
def vm(daemon):
    vm = daemon.add_tenant("acme", threads="1")
    vm.Compile(name="nested", source=built_guest("nested").read_bytes())
    return vm


def run(vm, count, **options):
    return vm.Execute(function="run", args=[{"json": str(count)}], **options)


def vmctl(daemon, *args):
    return daemon.vmctl("-t", "acme", *args).stdout.decode()


def test_a_backtrace_has_both_components(daemon, vm):
    done = daemon.vmctl("-t", "acme", "exec", "nested", "run", "1", check=False)
    assert re.search(r"unreachable.*crash.*keep.*run", done.stderr.decode(), re.S)


def test_a_task_is_sliced_sampled_and_stopped(daemon, vm):
    spinning = run(vm, 0, module="nested", future=True)
    wait_until(daemon.running_calls)
    # On a slow machine a call may outlast its first slice, and then waits for the older one.
    tries = (run(vm, 2, module="nested", deadline=0.3, future=True) for _ in range(20))
    assert next(call for call in tries if not call.exception()).result().results[0].json == "1"
    assert re.search(r"100% +100% +spin", vmctl(daemon, "profile", "-d", "300ms"))
    spinning.cancel()
    daemon.vmctl("tenant", "update", "acme", "--set", "timeout=50ms")
    with fails("DEADLINE_EXCEEDED"):
        run(vm, 0, module="nested")


def test_code_and_objects_have_their_names(daemon, vm):
    vm.CreateInstance(name="kept", module="nested")
    assert [run(vm, 50_000, instance="kept").results[0].json for _ in range(2)] == ["1", "2"]
    largest = json.loads(vmctl(daemon, "-o", "json", "heap"))["types"][0]
    assert largest["name"] == "node" and largest["bytes"] >= 100_000 * 8
    assert re.search(r"; .*safepoint", vmctl(daemon, "disasm", "nested", "keep"))
