"""Each limit of the daemon and of a tenant, just below and just above."""

import socket
import time
from pathlib import Path

import pytest
from api import Service, fails
from harness import is_alive, status_kib, wait_until


def cpu_seconds(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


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
    calls = [vm.call("spin", future=True)]
    wait_until(daemon.running_calls)
    calls += [vm.call("next", future=True) for _ in range(2)]
    wait_until(lambda: vm.GetGcStats().queue_depth["call"] == 2)
    with fails("RESOURCE_EXHAUSTED", "queue"):
        vm.call("next")
    calls[0].cancel()
    assert [call.result().results[0].i32 for call in calls[1:]] == [1, 1]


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
    assert vm.number("next", stdin=bytes((64 << 10) - 20)) == 1
    with fails("RESOURCE_EXHAUSTED", "max_message"):
        vm.call("next", stdin=bytes(64 << 10))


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
    strangers = [socket.create_connection((host, int(port))) for _ in range(30)]
    with daemon.tcp_channel() as channel:
        assert daemon.vm(token=token, channel=channel).number("add", 1, 2) == 3
    wait_until(lambda: daemon.metric("tenure_daemon_connections") <= 8)
    for stranger in strangers:
        stranger.close()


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


def test_the_memory_budget_stops_idle_workers_and_then_refuses_work(start_daemon):
    daemon = start_daemon(memory_budget="64MiB")
    idle, hungry = daemon.add_tenant("idle"), daemon.add_tenant("hungry")
    idle_pid = daemon.worker_pid("idle")
    hungry.CreateInstance(name="kept", module="probe")
    hungry.call("keep", 80 << 10, instance="kept")
    wait_until(lambda: "refusing new work" in daemon.log() and not is_alive(idle_pid))
    with fails("RESOURCE_EXHAUSTED", "memory_budget"):
        idle.call("next")
    with fails("RESOURCE_EXHAUSTED", "memory_budget"):
        idle.Compile(name="m", source=b"(module)")
    hungry.DeleteInstance(name="kept")
    wait_until(lambda: "accepting new work" in daemon.log())
    assert idle.number("next") == 1
    assert daemon.metric("tenure_worker_restarts_total") == 0
