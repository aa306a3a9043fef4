"""Calls that wait without a system thread, and time slices. With `-s` the tests print what they measure."""

import statistics
import threading
import time

import pytest
from api import message_class
from harness import GUESTS, IS_SANITIZED, status_kib, wait_until
from http2 import DATA, END_STREAM, HEADERS, Connection, frame, framed

MIB = 1 << 20


def add_tenant(daemon, **settings):
    vm = daemon.add_tenant("acme", **{"timeout": "none", **settings})
    vm.Compile(name="waiting", source=(GUESTS / "waiting.wat").read_bytes())
    return vm


def start(vm, function, *numbers):
    return vm.call(function, *numbers, module="waiting", future=True)


def calls_begun(vm):
    return vm.GetGcStats().queue_processed["call"]


class Waiters:
    """Streams that wait for stdin, on one connection. A stock client would take a thread for each."""

    def __init__(self, daemon, count):
        self.connection = Connection(daemon)
        self.connection.open_window()
        self.count = count
        self.replies = {}
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()
        for number in range(count):
            self.connection.socket.sendall(self._opening(number))

    def _opening(self, number):
        first = message_class("tenure.v1.ExecuteRequest")(module="waiting", function="wait", args=[{"i32": number}])
        body = framed(first.SerializeToString())
        whole = self.connection.request(body, **{":path": "/tenure.v1.Vm/ExecuteStream"})
        data = frame(DATA, 0, self.connection.stream, body)
        return whole[: -len(data)] + data

    def _read(self):
        ended = 0
        for kind, flags, stream, payload in self.connection.frames():
            if kind == DATA and payload:
                self.replies[stream // 2] = message_class("tenure.v1.ExecuteResponse").FromString(payload[5:])
            ended += kind == HEADERS and flags & END_STREAM
            if ended == self.count:
                return

    def finish(self):
        """Ends their stdin, and returns their results."""
        self.connection.socket.sendall(b"".join(frame(DATA, END_STREAM, 2 * i + 1) for i in range(self.count)))
        self.reader.join(120)
        self.connection.close()
        return [self.replies[number].results[0].i32 for number in sorted(self.replies)]


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizers' stacks and mappings are far larger")
def test_ten_thousand_calls_wait_for_stdin_on_a_few_threads(start_daemon):
    count = 10_000
    daemon = start_daemon(max_streams=2 * count)
    vm = add_tenant(daemon, memory="256MiB", queue=count)
    vm.CreateInstance(name="kept", module="probe")
    waiters = Waiters(daemon, count)
    wait_until(lambda: calls_begun(vm) == count + 1)
    pid = daemon.worker_pid("acme")
    threads, charged = status_kib(pid, "Threads"), vm.GetGcStats().memory_bytes
    print(f"{threads} threads, {charged // MIB} MiB charged, {status_kib(pid, 'VmRSS') >> 10} MiB resident")
    assert threads < 10
    held = (status_kib(pid, "RssAnon") + status_kib(pid, "VmPTE")) << 10
    print(f"{status_kib(pid, 'VmPTE') >> 10} MiB of page tables")
    wait_until(lambda: daemon.metric("tenure_daemon_memory_bytes") > held * 0.95)
    assert status_kib(pid, "VmRSS") << 10 < 256 * MIB

    # New objects take the place of those that have moved.
    for kind in ("young", "full"):
        vm.Collect(kind=kind)
        vm.call("keep", 4 << 10)
    assert vm.number("next", instance="kept") == 1
    assert waiters.finish() == list(range(count))


def test_calls_that_memory_has_no_room_for_wait_their_turn(start_daemon):
    count = 2000
    daemon = start_daemon(max_streams=2 * count)
    vm = add_tenant(daemon, memory="16MiB", queue=count)
    vm.CreateInstance(name="kept", module="probe")
    waiters = Waiters(daemon, count)
    wait_until(lambda: (stats := vm.GetGcStats()).queue_depth["call"] + stats.queue_processed["call"] > count)
    wait_until(lambda: vm.GetGcStats().memory_bytes > 10 * MIB)
    assert vm.GetGcStats().queue_depth["call"] > 0
    assert waiters.finish() == list(range(count))
    assert vm.number("next", instance="kept") == 1


def test_a_short_call_is_answered_while_every_thread_is_busy(daemon):
    vm = add_tenant(daemon, threads=2)
    assert vm.number("add", 1, 2) == 3
    long_calls = [start(vm, "compute", 1_000_000) for _ in range(2)]
    wait_until(lambda: calls_begun(vm) == 3)
    times = []
    for _ in range(100):
        began = time.monotonic()
        assert vm.number("add", 1, 2) == 3
        times.append((time.monotonic() - began) * 1000)
        time.sleep(0.003)
    print(f"median {statistics.median(times):.1f} ms, longest {max(times):.1f} ms")
    assert statistics.median(times) < 25
    assert all(call.cancel() for call in long_calls)


def test_a_call_that_wakes_goes_on_while_every_thread_is_busy(daemon):
    vm = add_tenant(daemon, threads=2)
    sleeper = start(vm, "sleep_and_compute", 300, 50)
    wait_until(lambda: calls_begun(vm) == 1)
    long_calls = [start(vm, "compute", 1_000_000) for _ in range(2)]
    assert 50e6 <= sleeper.result().usage.cpu_ns < 100e6
    assert all(call.cancel() for call in long_calls)


@pytest.mark.parametrize("kept_mib", [0, 100])
def test_calls_that_keep_waking_do_not_starve_new_ones(daemon, kept_mib):
    vm = add_tenant(daemon, threads=1)
    vm.CreateInstance(name="kept", module="waiting", volatile=True)
    vm.call("hold_pages", kept_mib, 0, instance="kept")
    restless = [start(vm, "alternate") for _ in range(80)]
    wait_until(lambda: calls_begun(vm) == len(restless) + 2)
    for _ in range(3):
        assert vm.number("add", 1, 2, deadline=15) == 3
    assert all(call.cancel() for call in restless)


def test_long_calls_end_in_order_and_waiting_does_not_count_towards_timeout(daemon):
    vm = add_tenant(daemon, threads=1, timeout="1500ms")
    ended, calls = [], []
    for number in range(16):
        calls.append(start(vm, "compute", 120))
        calls[-1].add_done_callback(lambda _, number=number: ended.append(number))
        wait_until(lambda: calls_begun(vm) == len(calls))
    assert all(120e6 <= call.result().usage.cpu_ns < 200e6 for call in calls)
    wait_until(lambda: len(ended) == len(calls))
    assert ended == list(range(len(calls)))


@pytest.mark.parametrize("function", ["hold_objects", "hold_array", "hold_pages"])
def test_a_burst_that_fits_only_threads_at_a_time_succeeds(daemon, function):
    vm = add_tenant(daemon, threads=2, memory="128MiB")
    for call in [start(vm, function, 40, 60) for _ in range(12)]:
        call.result()
