"""The limits that take seconds or gigabytes to reach, just below and just above."""

import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from api import fails
from harness import freeze, status_kib, wait_until
from http2 import ADD, DATA, Connection, framed

pytestmark = pytest.mark.heavy

MIB = 1 << 20


def upload(vm, size):
    """A binary module of this size, nearly all of it one custom section."""
    rest = size - 14
    length = bytes(rest >> shift & 0x7F | (0x80 if shift < 28 else 0) for shift in range(0, 35, 7))
    first = {"name": "m", "source": b"\0asm\1\0\0\0\0" + length}
    pieces = [{"source": bytes(MIB)}] * (rest // MIB) + [{"source": bytes(rest % MIB)}]
    return vm.CompileStream([first, *pieces], deadline=300)


def test_a_module_of_the_default_max_module_size(daemon):
    assert upload(daemon.vm(), 128 * MIB).size_bytes == 128 * MIB
    with fails("RESOURCE_EXHAUSTED", "max_module_size"):
        upload(daemon.vm(), 128 * MIB + 1)
    assert daemon.restart().vm().GetModule(name="m").name == "m"


def test_a_stored_module_may_be_larger_than_a_blob_of_sqlite(start_daemon):
    daemon = start_daemon(defaults={"memory": "4GiB", "max_module_size": "1GiB", "timeout": "5m"})
    assert upload(daemon.vm(), 10**9 + 1000).size_bytes == 10**9 + 1000
    assert status_kib(daemon.process.pid, "VmHWM") < 4 << 20
    assert daemon.restart().vm().GetModule(name="m").name == "m"


def test_a_module_is_at_most_1_gib(start_daemon):
    daemon = start_daemon(state_dir=None, defaults={"memory": "4GiB", "max_module_size": "1GiB", "timeout": "5m"})
    with fails("RESOURCE_EXHAUSTED", "max_module_size"):
        upload(daemon.vm(), 1024 * MIB + 1)
    assert upload(daemon.vm(), 1024 * MIB).size_bytes == 1024 * MIB
    assert status_kib(daemon.process.pid, "VmHWM") < 4 << 20


def test_a_reply_is_at_most_256_mib(daemon):
    vm = daemon.add_tenant("acme", memory="2GiB", max_output="1GiB", timeout="1m")
    function = '(func (export "f") (param i32) (result (ref $b)) (array.new_default $b (local.get 0)))'
    vm.Compile(name="m", source=f"(module (type $b (array i8)) {function})".encode())
    assert len(vm.call("f", 256 * MIB - 1000, module="m").results[0].data) == 256 * MIB - 1000
    with fails("RESOURCE_EXHAUSTED", "256 MiB"):
        vm.call("f", 256 * MIB, module="m")


def test_a_tenant_has_at_most_65536_calls(start_daemon):
    daemon = start_daemon(max_streams=100_000)
    vm = daemon.add_tenant("acme", queue=1_000_000, threads=1, timeout="none")
    # Fresh calls would get time slices beside the one that spins, so all wait for its instance.
    vm.CreateInstance(name="kept", module="probe")
    spinning = vm.call("spin", instance="kept", future=True, deadline=300)
    add = type(ADD)(instance="kept", function=ADD.function, args=ADD.args)
    wait_until(daemon.running_calls)
    connection = Connection(daemon)
    connection.open_window()
    calls = b"".join(connection.request(framed(add.SerializeToString())) for _ in range(65535))
    answered = (stream for kind, _, stream, _ in connection.frames() if kind == DATA)
    with ThreadPoolExecutor() as pool:
        streams = pool.submit(lambda: {next(answered) for _ in range(65535)})
        connection.socket.sendall(calls)
        wait_until(lambda: daemon.tenant("acme").calls == 65536)
        with fails("RESOURCE_EXHAUSTED", "65536"):
            vm.call("next")
        daemon.admin().CancelCall(id=daemon.running_calls()[0].id)
        assert spinning.exception()
        assert len(streams.result()) == 65535
    connection.close()


def test_a_worker_may_stand_still_for_under_10_seconds(daemon, vm):
    pid = daemon.worker_pid("acme")
    freeze(pid)
    call = vm.call("next", future=True)
    time.sleep(9)
    os.kill(pid, signal.SIGCONT)
    assert call.result().results[0].i32 == 1 and daemon.worker_pid("acme") == pid


def test_the_wait_for_a_new_worker_doubles_up_to_8_seconds(daemon, vm):
    waits = []
    for deaths in range(1, 9):
        wait_until(lambda: daemon.tenant("acme").state != "restarting")
        assert vm.number("next") == 1
        os.kill(daemon.worker_pid("acme"), signal.SIGKILL)
        wait_until(lambda deaths=deaths: vm.GetGcStats().worker_restarts == deaths)
        try:
            vm.call("next")
        except grpc.RpcError as error:
            waits.append(float(re.search(r"try again in (\S+) s", error.details()).group(1)))
    assert len(waits) == 4 and all(most / 2 < wait <= most for wait, most in zip(waits, [2, 4, 8, 8], strict=True))
