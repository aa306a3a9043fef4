"""Each limit of the daemon and of a tenant, just below and just above."""

import os
import random
import resource
import signal
import socket
import time
from pathlib import Path

import grpc
import pytest
from api import Service, fails, message_class
from harness import freeze, status_kib, wait_until
from http2 import Connection

KIB, MIB = 1 << 10, 1 << 20


def cpu_seconds(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def room_in(size, message_type, field, **fields):
    """How long the bytes or string `field` is in a message of `size` bytes."""
    sample = size - 100
    return size - (message_class(message_type)(**fields, **{field: b"x" * sample}).ByteSize() - sample)


def test_cpu_is_held_to_its_cap(daemon):
    vm = daemon.add_tenant("acme", cpu=0.25, timeout="none")
    calls = [vm.call("spin", future=True) for _ in range(2)]
    wait_until(lambda: len(daemon.running_calls()) == 2)
    pid = daemon.worker_pid("acme")
    began, used = time.monotonic(), cpu_seconds(pid)
    time.sleep(3)
    assert 0 < (cpu_seconds(pid) - used) / (time.monotonic() - began) < 0.3
    for call in calls:
        call.cancel()
    assert vm.number("add", 1, 2) == 3


def test_threads_and_queue(daemon):
    vm = daemon.add_tenant("acme", threads=1, queue=2)
    calls = [vm.call("spin", future=True) for _ in range(3)]
    wait_until(lambda: len(daemon.running_calls()) == 3)
    with fails("RESOURCE_EXHAUSTED", "queue"):
        vm.call("next")
    calls[0].cancel()
    wait_until(lambda: len(daemon.running_calls()) == 2)
    assert vm.number("next") == 1
    assert all(call.cancel() for call in calls[1:])


def test_a_sleeping_call_holds_up_no_other(daemon):
    vm = daemon.add_tenant("acme", threads=1, timeout="none")
    sleeper = vm.call("sleep", 1_000_000, future=True)
    wait_until(daemon.running_calls)
    assert vm.number("add", 1, 2) == 3
    sleeper.cancel()
    wait_until(lambda: not daemon.running_calls())


@pytest.mark.parametrize(
    "body",
    [
        '(func $forever (loop (br 0))) (start $forever) (func (export "f"))',
        '(func $f (export "f") (return_call $f))',
        '(memory 1024) (func (export "f") (loop i32.const 0 i32.const 1 i32.const 0x4000000 memory.fill br 0))',
    ],
)
def test_deadlines_reach_into_start_functions_tail_calls_and_bulk_operations(daemon, vm, body):
    vm.Compile(name="m", source=f"(module {body})".encode())
    with fails("DEADLINE_EXCEEDED"):
        vm.call("f", module="m", deadline=0.2)
    wait_until(lambda: not daemon.running_calls(), seconds=8)
    assert vm.GetGcStats().calls["deadline"] + vm.GetGcStats().calls["cancelled"] == 1


def test_the_timeout_reaches_into_compilation(daemon, vm):
    # Text is slow enough to read that even a busy machine notices the deadline before the end.
    source = b"(module" + b"(func(result i32)i32.const 1)" * 500_000 + b")"
    daemon.admin().UpdateTenant(name="acme", settings={"memory": "1GiB"})
    vm.Compile(name="long", source=source)
    vm.DeleteModule(name="long")
    daemon.admin().UpdateTenant(name="acme", settings={"timeout": "1ms"})
    with fails("DEADLINE_EXCEEDED", "timeout"):
        vm.Compile(name="long", source=source)
    assert [module.name for module in vm.ListModules().modules] == ["probe"]
    assert daemon.metric("tenure_worker_restarts_total") == 0


def test_message_and_output_sizes(daemon):
    vm = daemon.add_tenant("acme", max_message="64KiB", max_output="32KiB")
    assert len(vm.call("echo", stdin=bytes(32 << 10)).stdout) == 32 << 10
    with fails("RESOURCE_EXHAUSTED", "max_output"):
        vm.call("echo", stdin=bytes((32 << 10) + 1))
    room = room_in(64 * KIB, "tenure.v1.ExecuteRequest", "stdin", module="probe", function="next")
    assert vm.number("next", stdin=bytes(room)) == 1
    with fails("RESOURCE_EXHAUSTED", "max_message"):
        vm.call("next", stdin=bytes(room + 1))


@pytest.mark.parametrize("compression", [None, grpc.Compression.Gzip])
def test_large_messages_arrive_whole_and_in_order(daemon, compression):
    vm = daemon.add_tenant("acme", max_output="8MiB")
    pieces = [random.Random(size).randbytes(size) for size in (3 * MIB, 10, 2 * MIB + 1, MIB, MIB + 9, 5)]
    daemon.admin().SuspendTenant(name="acme")
    daemon.admin().ResumeTenant(name="acme")
    calls = [vm.call("echo", stdin=piece, compression=compression, future=True) for piece in pieces]
    assert [call.result().stdout for call in calls] == pieces
    messages = [{"stdin": piece} for piece in pieces]
    messages[0] |= {"module": "probe", "function": "echo"}
    assert b"".join(reply.stdout for reply in vm.ExecuteStream(messages, compression=compression)) == b"".join(pieces)
    with fails("NOT_FOUND"):
        vm.call("echo", module="missing", stdin=pieces[0], compression=compression)
    with fails("RESOURCE_EXHAUSTED", "memory"):
        daemon.add_tenant("small", memory="2MiB").call("echo", stdin=pieces[0], compression=compression)
    assert daemon.metric("tenure_worker_restarts_total") == 0


def test_a_piece_of_stdin_may_pass_a_small_max_message(daemon):
    vm = daemon.add_tenant("acme", max_message="1KiB")
    first = {"module": "probe", "function": "echo"}
    assert sum(len(reply.stdout) for reply in vm.ExecuteStream([first, {"stdin": bytes(64 * KIB)}])) == 64 * KIB
    for messages in ([first, {"stdin": bytes(65 * KIB)}], [{**first, "stdin": bytes(KIB)}]):
        with fails("RESOURCE_EXHAUSTED", "max_message"):
            list(vm.ExecuteStream(messages))


def test_vmctl_names_the_limit_that_it_meets(daemon, home):
    daemon.add_tenant("acme", max_module_size="100KiB", max_message="1KiB")
    for size, code in ((100 * KIB, 0), (100 * KIB + 1, 1)):
        (home / "m.wat").write_bytes(b"(module)".ljust(size))
        done = daemon.vmctl("-t", "acme", "compile", home / "m.wat", check=False)
        assert (done.returncode, b"max_module_size" in done.stderr) == (code, bool(code))
    assert daemon.vmctl("-t", "acme", "exec", "probe", "echo", stdin=bytes(4 * MIB)).stdout == bytes(4 * MIB)


def test_a_name_is_at_most_63_characters(daemon, vm):
    for make in (
        lambda name: daemon.admin().CreateTenant(name=name),
        lambda name: vm.Compile(name=name, source=b"(module)"),
        lambda name: vm.CreateInstance(name=name, module="probe"),
    ):
        make("n" * 63)
        for name in ("", "n" * 64):
            with fails("INVALID_ARGUMENT", "1 to 63"):
                make(name)
    for delete in (daemon.admin().DeleteTenant, vm.DeleteModule, vm.DeleteInstance):
        with fails("NOT_FOUND"):
            delete(name="n" * 64)
        delete(name="n" * 63)


def test_a_note_is_at_most_256_bytes(daemon):
    assert daemon.admin().CreateToken(tenant="default", note="é" * 128).token.note == "é" * 128
    with fails("INVALID_ARGUMENT", "256 bytes"):
        daemon.admin().CreateToken(tenant="default", note="x" * 257)


def test_a_message_has_at_most_65536_fields(vm):
    assert vm.number("next", argv=["x"] * (65536 - 2)) == 1
    with fails("RESOURCE_EXHAUSTED", "65536 fields"):
        vm.call("next", argv=["x"] * (65536 - 1))


def test_requests_that_are_no_tenants(daemon):
    health = Service(daemon.channel, "grpc.health.v1.Health")
    for call, size, message_type, field in (
        (daemon.admin().ListTenants, MIB, "tenure.v1.ListTenantsRequest", "name"),
        (health.Check, 4 * KIB, "grpc.health.v1.HealthCheckRequest", "service"),
    ):
        room = room_in(size, message_type, field)
        with fails("NOT_FOUND"):
            call(**{field: "x" * room})
        with fails("RESOURCE_EXHAUSTED", f"{size} bytes"):
            call(**{field: "x" * (room + 1)})


def test_a_tenants_messages_in_the_daemon(daemon, vm):
    """The limit is a little over 16 MiB + 4 x 1 MiB."""
    sizes = {"max_module_size": "1KiB", "max_message": "1MiB", "max_output": "1KiB"}
    daemon.admin().UpdateTenant(name="acme", settings=sizes)
    pid, calls = daemon.worker_pid("acme"), []
    freeze(pid)
    for _ in range(20):
        calls.append(vm.call("next", stdin=bytes(MIB - 100), future=True))
        wait_until(lambda: daemon.tenant("acme").calls == len(calls))
    with fails("RESOURCE_EXHAUSTED", "traffic"):
        vm.call("next", stdin=bytes(MIB - 100))
    os.kill(pid, signal.SIGCONT)
    assert [call.result().results[0].i32 for call in calls] == [1] * 20


def test_logs_keep_the_last_64_kib(vm):
    def logged():
        return [int(entry.source.split()[0][1:]) for entry in vm.GetLogs()]

    def fail(numbers):
        for number in numbers:
            with fails("NOT_FOUND"):
                vm.call("f", module=f"m{number:062}")

    fail(range(250))
    assert logged() == list(range(250))
    fail(range(250, 400))
    assert logged() == list(range(logged()[0], 400))
    assert 48 * KIB < sum(entry.ByteSize() for entry in vm.GetLogs()) <= 64 * KIB


def test_a_log_has_at_most_64_followers(vm):
    vm.call("warn")
    followers = [vm.GetLogs(follow=True) for _ in range(64)]
    assert all(next(follower).text == b"beware\n" for follower in followers)
    with fails("RESOURCE_EXHAUSTED", "64 calls follow"):
        next(vm.GetLogs(follow=True))
    assert len(list(vm.GetLogs())) == 1
    followers.pop().cancel()
    vm.ListModules()
    followers.append(vm.GetLogs(follow=True))
    assert next(followers[-1]).text == b"beware\n"
    for follower in followers:
        follower.cancel()


def test_a_module_stored_under_a_higher_max_module_size(daemon, vm):
    for name, size in (("large", MIB), ("huge", 17 * MIB)):
        vm.Compile(name=name, source=b'(module (func (export "f") (result i32) i32.const 7))'.ljust(size))
    sizes = dict.fromkeys(["max_module_size", "max_message", "max_output"], "1KiB")
    daemon.admin().UpdateTenant(name="acme", settings=sizes)
    vm = daemon.restart().vm("acme")
    assert vm.number("f", module="large") == 7
    with fails("RESOURCE_EXHAUSTED", "max_module_size"):
        vm.call("f", module="huge")


def test_module_size_count_and_storage(daemon):
    daemon.admin().CreateTenant(
        name="t", settings={"max_module_size": "2KiB", "max_modules": "3", "max_storage": "5KiB"}
    )
    vm = daemon.vm("t")

    def upload(name, size):
        vm.Compile(name=name, source=b"(module)".ljust(size))

    upload("a", 2048)
    for size in (2049, 1 << 20):
        with fails("RESOURCE_EXHAUSTED", "max_module_size"):
            upload("b", size)
    with fails("RESOURCE_EXHAUSTED", "max_module_size"):
        vm.CompileStream([{"name": "b", "source": bytes(1025)}] * 2)
    upload("b", 2048)
    with fails("RESOURCE_EXHAUSTED", "max_storage"):
        upload("c", 1025)
    upload("c", 1024)
    upload("c", 8)
    with fails("RESOURCE_EXHAUSTED", "max_modules"):
        upload("d", 8)


def test_stored_modules_may_exceed_memory(daemon):
    vm = daemon.add_tenant("acme", memory="16MiB")
    for number in range(24):
        data = f'(memory 0) (data "{"x" * (1 << 20)}")'
        vm.Compile(
            name=f"m{number}", source=f'(module {data} (func (export "f") (result i32) i32.const {number}))'.encode()
        )
    assert [vm.number("f", module=f"m{number}") for number in range(24)] == list(range(24))


def test_instances_and_tenants(start_daemon):
    daemon = start_daemon(max_tenants=2)
    vm = daemon.add_tenant("acme", max_instances=1)
    vm.CreateInstance(name="a", module="probe")
    with fails("RESOURCE_EXHAUSTED", "max_instances"):
        vm.CreateInstance(name="b", module="probe")
    with fails("RESOURCE_EXHAUSTED", "max_tenants"):
        daemon.admin().CreateTenant(name="third")


def test_calls_past_max_streams_wait_in_the_client(start_daemon):
    daemon = start_daemon(max_streams=2)
    vm = daemon.add_tenant("acme")
    calls = [vm.call("sleep", 1_000_000, future=True) for _ in range(3)]
    wait_until(lambda: daemon.metric("tenure_calls_running") == 2)
    time.sleep(0.2)
    assert daemon.metric("tenure_calls_running") == 2
    for call in calls:
        call.cancel()


def test_idle_strangers_keep_nobody_out(start_daemon):
    daemon = start_daemon(max_connections=8)
    daemon.add_tenant("acme")
    token = daemon.admin().CreateToken(tenant="acme").secret
    host, port = daemon.tcp_address.split(":")
    strangers = [socket.create_connection((host, int(port))) for _ in range(100)]
    with daemon.tcp_channel() as channel:
        assert daemon.vm(token=token, channel=channel).number("add", 1, 2) == 3
    wait_until(lambda: daemon.metric("tenure_daemon_connections") <= 8 + 64)
    for stranger in strangers:
        stranger.close()


def test_past_max_connections_the_one_idle_longest_is_closed(start_daemon):
    daemon = start_daemon(max_connections=3)
    vm = daemon.add_tenant("acme")
    first, second = Connection(daemon), Connection(daemon)
    assert second.adds() and first.adds() and vm.number("next") == 1
    assert daemon.metric("tenure_daemon_connections") == 3
    assert Connection(daemon).adds() and first.adds()
    assert second.socket.recv(1) == b""


def test_connections_leave_a_quarter_of_the_descriptors(daemon):
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (200, 200))
    daemon.reload()
    daemon.add_tenant("acme")
    connections = []
    for _ in range(250):
        connections.append(Connection(daemon))
        assert connections[-1].adds()
    wait_until(lambda: daemon.metric("tenure_daemon_connections") == 150)
    for connection in connections:
        connection.close()


def test_busy_connections_are_shared_among_tenants_and_keep_no_operator_out(start_daemon):
    daemon = start_daemon(max_connections=5)
    for name in ("greedy", "modest"):
        daemon.add_tenant(name)
    tokens = {name: daemon.admin().CreateToken(tenant=name).secret for name in ("greedy", "modest")}
    operator = daemon.vmctl("token", "create", "--operator").stdout.decode().strip()
    own = daemon.vm("modest").call("sleep", 1_000_000, future=True)

    def connect(name):
        return daemon.vm(token=tokens[name], channel=daemon.tcp_channel())

    def hold(name):
        before = {call.id for call in daemon.running_calls()}
        call = connect(name).call("sleep", 1_000_000, future=True)
        wait_until(lambda: {call.id for call in daemon.running_calls()} - before)
        return call

    wait_until(daemon.running_calls)
    greedy = [hold("greedy") for _ in range(4)]
    with fails("UNAVAILABLE", "max_connections"):
        connect("greedy").call("next")
    modest = [hold("modest") for _ in range(2)]
    assert [call.exception().code().name for call in greedy[:2]] == ["UNAVAILABLE"] * 2
    assert "tenant greedy holds 4 of `max_connections`" in daemon.log()
    with fails("UNAVAILABLE", "max_connections"):
        connect("modest").call("next")
    with daemon.tcp_channel() as channel:
        assert daemon.admin(operator, channel).GetDaemon().pid == daemon.process.pid
    assert b"sleep" in daemon.vmctl("call", "list").stdout
    assert all(call.cancel() for call in [own, *greedy[2:], *modest])


def test_a_stranger_may_hold_only_a_few_health_watches(daemon):
    with daemon.tcp_channel() as channel:
        health = Service(channel, "grpc.health.v1.Health")
        watches = [health.Watch() for _ in range(8)]
        assert all(next(watch).status == 1 for watch in watches)
        with fails("RESOURCE_EXHAUSTED"):
            next(health.Watch())


def test_a_slow_reader_holds_back_its_guest_and_costs_bounded_memory(daemon, vm):
    replies = vm.ExecuteStream([{"module": "probe", "function": "flood"}])
    next(replies)
    time.sleep(1)
    pid = daemon.worker_pid("acme")
    used, before = cpu_seconds(pid), status_kib(daemon.process.pid, "RssAnon")
    time.sleep(0.5)
    assert cpu_seconds(pid) - used < 0.1
    assert status_kib(daemon.process.pid, "RssAnon") - before < 2 << 10
    assert vm.number("add", 1, 2) == 3
    replies.cancel()
    wait_until(lambda: not daemon.running_calls())


@pytest.mark.parametrize("compression", [None, grpc.Compression.Gzip])
def test_large_requests_that_wait_for_a_worker_are_charged_only_their_size(daemon, compression):
    vm = daemon.add_tenant("acme", max_module_size="1MiB", max_message="2MiB", max_output="2MiB")
    assert vm.number("next") == 1
    pid, calls = daemon.worker_pid("acme"), []
    os.kill(pid, signal.SIGSTOP)
    # The daemon may hold 27 MiB for this tenant.
    while len(calls) < 20 and not any(call.done() for call in calls):
        calls.append(vm.call("next", stdin=bytes(1_100_000), compression=compression, future=True))
        wait_until(lambda: calls[-1].done() or daemon.tenant("acme").calls == len(calls))
    os.kill(pid, signal.SIGCONT)
    assert [call.result().results[0].i32 for call in calls] == [1] * 20
