"""Compiling, calling, instances, and how failures are reported."""

import hashlib
import queue
import random

import pytest
from api import fails
from harness import PROBE, wait_until


def constant(number):
    return f'(module (func (export "get") (result i32) (i32.const {number})))'.encode()


def test_a_call_returns_results_output_digest_and_usage(vm):
    assert vm.number("add", 2, 3) == 5
    reply = vm.Execute(module="probe")
    assert (reply.stdout, reply.stderr) == (b"hello\n", b"")
    assert reply.digest == hashlib.sha256(PROBE.read_bytes()).hexdigest()
    assert vm.call("keep", 100).usage.allocated_bytes >= 100_000
    assert vm.call("echo", stdin=b"\0\xff text").stdout == b"\0\xff text"


def test_a_module_is_fresh_for_each_call_and_an_instance_is_not(vm):
    created = vm.CreateInstance(name="kept", module="probe")
    assert [vm.number("next") for _ in range(3)] == [1, 1, 1]
    assert [vm.number("next", instance="kept", instance_id=created.instance_id) for _ in range(3)] == [1, 2, 3]
    with fails("ALREADY_EXISTS", "kept"):
        vm.CreateInstance(name="kept", module="probe")
    vm.DeleteInstance(name="kept")
    vm.CreateInstance(name="kept", module="probe")
    with fails("NOT_FOUND"):
        vm.call("next", instance="kept", instance_id=created.instance_id)


def test_compiling_replaces_a_module_but_not_the_code_of_its_instances(vm):
    vm.Compile(name="m", source=constant(1))
    vm.CreateInstance(name="old", module="m")
    vm.Compile(name="m", source=constant(2))
    with fails("INVALID_ARGUMENT"):
        vm.Compile(name="m", source=b"(module (func (result i32)))")
    assert (vm.number("get", module="m"), vm.number("get", instance="old")) == (2, 1)
    assert [module.name for module in vm.ListModules().modules] == ["m", "probe"]
    vm.DeleteModule(name="m")
    with fails("NOT_FOUND", '"m"'):
        vm.call("get", module="m")
    assert vm.number("get", instance="old") == 1


@pytest.mark.parametrize(
    ("source", "fragment"),
    [
        (b"\0asm\1\0\0\0\1\x7f", "offset"),
        (b"(module\n  (func (i32.konst 1)))", "line 2, column 10"),
        (b'(module (import "env" "missing" (func)))', "missing"),
        (b"", ""),
    ],
)
def test_a_bad_module_is_refused_with_cause_and_place(vm, source, fragment):
    with fails("INVALID_ARGUMENT", fragment):
        vm.Compile(name="bad", source=source)
    assert [module.name for module in vm.ListModules().modules] == ["probe"]


@pytest.mark.parametrize(
    ("status", "fragment", "fields"),
    [
        ("INVALID_ARGUMENT", "neither", {}),
        ("INVALID_ARGUMENT", "instance_id", {"module": "probe", "instance": "kept", "instance_id": "1"}),
        ("INVALID_ARGUMENT", "add", {"module": "probe", "function": "add", "args": [{"i32": 1}]}),
        ("INVALID_ARGUMENT", "name", {"module": "../probe"}),
        ("NOT_FOUND", "absent", {"module": "absent"}),
        ("NOT_FOUND", "absent", {"instance": "absent"}),
        ("NOT_FOUND", "absent", {"module": "probe", "function": "absent"}),
    ],
)
def test_a_bad_request_says_what_is_wrong(vm, status, fragment, fields):
    with fails(status, fragment):
        vm.Execute(**fields)


def test_a_fault_has_kind_backtrace_exit_code_and_stderr(vm):
    with fails("ABORTED", "unreachable") as failure:
        vm.call("trap")
    assert (failure.fault.kind, failure.fault.stderr) == ("trap", b"beware\n")
    assert [frame.function for frame in failure.fault.backtrace] == ["crash", "trap"]
    with fails("ABORTED") as failure:
        vm.call("exit", 7)
    assert (failure.fault.kind, failure.fault.exit_code) == ("exit", 7)


@pytest.mark.parametrize(
    ("function", "status", "kind"),
    [
        ("trap", "ABORTED", "trap"),
        ("recurse", "ABORTED", "stack_overflow"),
        ("spin", "DEADLINE_EXCEEDED", "deadline"),
        ("hog", "RESOURCE_EXHAUSTED", "out_of_memory"),
    ],
)
def test_a_failure_stops_its_instance_and_nothing_else(daemon, function, status, kind):
    vm = daemon.add_tenant("acme", memory="16MiB", timeout="300ms" if function == "spin" else "30s")
    for name in ("doomed", "bystander"):
        vm.CreateInstance(name=name, module="probe", volatile=True)
        vm.call("next", instance=name)
    with fails(status) as failure:
        vm.call(function, instance="doomed")
    assert failure.fault.kind == kind
    with fails("FAILED_PRECONDITION", "stopped"):
        vm.call("next", instance="doomed")
    assert vm.number("next", instance="bystander") == 2
    assert daemon.metric("tenure_calls_total", tenant="acme", outcome=kind) == 1
    assert daemon.metric("tenure_worker_restarts_total") == 0


def test_an_instance_goes_on_after_an_exception(vm):
    vm.CreateInstance(name="kept", module="probe")
    with fails("ABORTED"):
        vm.call("throw", instance="kept")
    assert vm.number("next", instance="kept") == 2


def test_when_a_client_leaves_its_begun_call_runs_on_and_its_waiting_call_is_dropped(daemon, vm):
    vm.CreateInstance(name="kept", module="probe")
    begun = vm.call("sleep", 1500, instance="kept", future=True)
    wait_until(daemon.running_calls)
    with fails("DEADLINE_EXCEEDED"):
        vm.call("next", instance="kept", deadline=0.05)
    begun.cancel()
    assert vm.number("next", instance="kept") == 2


def test_an_operator_lists_and_cancels_a_call(daemon, vm):
    vm.CreateInstance(name="kept", module="probe", volatile=True)
    spinning = vm.call("spin", instance="kept", future=True)
    [call] = wait_until(daemon.running_calls)
    assert (call.tenant, call.method, call.instance, call.function) == ("acme", "Execute", "kept", "spin")
    daemon.admin().CancelCall(id=call.id)
    with fails("CANCELLED"):
        spinning.result()
    assert vm.ListInstances().instances[0].stopped
    with fails("NOT_FOUND"):
        daemon.admin().CancelCall(id=call.id)


def test_an_instance_may_have_an_idle_timeout(vm):
    vm.CreateInstance(name="brief", module="probe", volatile=True, idle_timeout_ms=100)
    vm.CreateInstance(name="kept", module="probe")
    wait_until(lambda: [instance.name for instance in vm.ListInstances().instances] == ["kept"])


def test_a_stream_answers_as_its_input_arrives(vm):
    requests = queue.Queue()
    requests.put({"module": "probe", "function": "echo"})
    replies = vm.ExecuteStream(iter(requests.get, None))
    for word in (b"one", b"two"):
        requests.put({"stdin": word})
        assert next(replies).stdout == word
    requests.put(None)
    assert list(replies)[-1].digest


def test_a_stream_carries_far_more_than_its_windows(vm):
    generator = random.Random(1)
    pieces = [generator.randbytes(generator.choice([1, 5000, 900_000])) for _ in range(40)]
    requests = [{"module": "probe", "function": "echo"}] + [{"stdin": piece} for piece in pieces]
    assert b"".join(reply.stdout for reply in vm.ExecuteStream(requests)) == b"".join(pieces)


def test_a_large_module_is_uploaded_in_pieces(vm):
    source = constant(9) + b" " * (20 << 20)
    pieces = [{"name": "big"}] + [{"source": source[at : at + (1 << 20)]} for at in range(0, len(source), 1 << 20)]
    assert vm.CompileStream(pieces).digest == hashlib.sha256(source).hexdigest()
    assert vm.number("get", module="big") == 9


def test_a_stream_abandoned_by_its_client_leaves_its_instance_in_service(daemon, vm):
    vm.CreateInstance(name="kept", module="probe")
    requests = queue.Queue()
    requests.put({"instance": "kept", "function": "echo", "stdin": b"x"})
    replies = vm.ExecuteStream(iter(requests.get, None))
    next(replies)
    replies.cancel()
    requests.put(None)
    assert vm.number("next", instance="kept") == 1


def test_calls_during_redeploys_get_one_version_or_another(daemon):
    vm = daemon.add_tenant("acme")
    vm.Compile(name="m", source=constant(0))
    for version in range(1, 30):
        if version % 2:  # The old version is then in the store alone, and about to leave it.
            daemon.admin().SuspendTenant(name="acme")
            daemon.admin().ResumeTenant(name="acme")
        upload = vm.Compile(name="m", source=constant(version), future=True)
        calls = [vm.call("get", module="m", future=True) for _ in range(20)]
        assert {call.result().results[0].i32 for call in calls} <= {version - 1, version}
        upload.result()
        assert vm.number("get", module="m") == version


def test_logs_hold_stderr_and_failures_and_can_be_followed(vm):
    vm.call("warn")
    entries = vm.GetLogs(follow=True)
    first = next(entries)
    assert (first.kind, first.source, first.text) == ("stderr", "probe warn", b"beware\n")
    with fails("ABORTED"):
        vm.call("throw")
    assert next(entries).kind == "exception"
    entries.cancel()


def test_call_ids_do_not_count_calls(vm):
    ids = sorted(vm.call("add", 1, 2).call_id for _ in range(300))
    assert ids[0] > 0 and ids[-1] <= 2**53
    assert min(later - earlier for earlier, later in zip(ids, ids[1:], strict=False)) > 1
