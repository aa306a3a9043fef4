"""Guests from real compilers, whose libraries buffer stdio and build strings in their own ways."""

import queue
import subprocess

import pytest
from api import fails
from harness import BIN, built_guest, wait_until


@pytest.fixture
def vm(daemon):
    """Has the instance `p` of the module `payment`."""
    vm = daemon.add_tenant("acme")
    for name in ("payment", "report", "Message"):
        vm.Compile(name=name, source=built_guest(name).read_bytes())
    vm.CreateInstance(name="p", module="payment", env={"CURRENCY": "EUR"})
    return vm


def lines(count):
    return "".join(f"line {number}\n" for number in range(count)).encode()


def assert_nothing_was_paid(daemon, vm, outcome):
    assert vm.call("show", instance="p").stdout == b"committed: \n"
    assert daemon.metric("tenure_calls_total", tenant="acme", outcome=outcome) == 1
    assert daemon.metric("tenure_calls_total", tenant="acme", outcome="ok") == 1


@pytest.mark.parametrize("outcome", ["cancelled", "deadline"])
def test_stdin_that_is_cut_off_is_not_taken_for_whole(daemon, vm, outcome):
    requests = queue.Queue()
    requests.put({"instance": "p", "function": "pay", "stdin": b"amount=25"})
    replies = vm.ExecuteStream(iter(requests.get, None), deadline=1 if outcome == "deadline" else 60)
    if outcome == "cancelled":
        wait_until(daemon.running_calls)
        replies.cancel()
    wait_until(replies.done)
    requests.put(None)
    assert_nothing_was_paid(daemon, vm, outcome)


@pytest.mark.parametrize("outcome", ["cancelled", "deadline"])
def test_vmctl_that_is_killed_or_runs_out_of_time_commits_nothing(daemon, vm, outcome):
    timeout = ["--timeout", "1s"] if outcome == "deadline" else []
    command = [BIN / "vmctl", "--addr", daemon.address, "-t", "acme", *timeout, "exec", "--instance", "p", "pay"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as client:
        client.stdin.write(b"amount=25")
        if outcome == "cancelled":
            wait_until(daemon.running_calls)
            client.kill()
        client.wait(30)
    assert_nothing_was_paid(daemon, vm, outcome)


def test_stdin_that_ends_is_committed(vm):
    list(vm.ExecuteStream([{"instance": "p", "function": "pay", "stdin": b"amount=25"}, {"stdin": b"0000"}]))
    assert vm.call("show", instance="p").stdout == b"committed: amount=250000\n"


@pytest.mark.parametrize("target", [{"instance": "p"}, {"module": "payment"}])
def test_each_caller_of_a_reactor_gets_its_own_lines(vm, target):
    for count in (3, 0, 1, 500, 2):
        assert vm.call("lines", count, **target).stdout == lines(count)


@pytest.mark.parametrize("fields", [{"env": {"CURRENCY": "USD"}}, {"argv": ["USD"]}])
def test_a_call_of_a_named_instance_takes_no_env_or_argv(vm, fields):
    with fails("INVALID_ARGUMENT", *fields, "when the instance is created"):
        vm.call("currency", instance="p", **fields)
    assert vm.call("currency", instance="p").stdout == b"EUR\n"
    assert vm.call("currency", module="payment", env={"CURRENCY": "USD"}).stdout == b"USD\n"


def test_a_command_buffers_in_full_and_its_output_outlives_a_failing_exit(vm):
    with fails("ABORTED") as failure:
        vm.Execute(module="report", argv=["100"])
    fault = failure.fault
    assert (fault.exit_code, fault.stdout, fault.stdout_omitted, fault.stderr) == (3, lines(100), 0, b"in blocks\n")


def test_output_too_large_for_a_trailer_is_cut_visibly(vm):
    with fails("ABORTED", "stdout", "ExecuteStream") as failure:
        vm.Execute(module="report", argv=["100000"])
    fault, whole = failure.fault, lines(100000)
    assert (fault.exit_code, fault.stderr) == (3, b"in blocks\n")
    assert len(fault.stdout) > 1000 and whole.startswith(fault.stdout)
    assert len(fault.stdout) + fault.stdout_omitted == len(whole)

    streamed = []
    with fails("ABORTED") as failure:
        streamed.extend(reply.stdout for reply in vm.ExecuteStream([{"module": "report", "argv": ["100000"]}]))
    assert (b"".join(streamed), failure.fault.stdout) == (whole, b"")


@pytest.mark.parametrize(
    ("function", "number", "texts"),
    [
        ("quote", 3, ['"no price for sku A3 qty 3 in eu3."']),
        ("wrapped", 7, ['"order 7 failed"', '"no price for sku A7 qty 7 in eu7."']),
        ("digits", 0, ['message: ""']),
        ("digits", 1000, ['"' + "0123456789" * 100 + '"']),
        ("digits", 100_000, ['"' + "0123456789" * 100, '..."']),
    ],
)
def test_a_kotlin_exception_shows_its_message_in_one_piece(vm, function, number, texts):
    with fails("ABORTED", *texts):
        vm.call(function, number, module="Message")
