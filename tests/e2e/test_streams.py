"""Many streaming calls at once."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

from api import message_class
from harness import IS_SANITIZED, status_kib, wait_until
from http2 import DATA, END_STREAM, HEADERS, Connection, execute, frame

COUNT = 10_000


def read_outputs(connection):
    outputs, ended = {}, 0
    for kind, flags, stream, payload in connection.frames():
        if kind == DATA:
            outputs[stream] = outputs.get(stream, b"") + payload
        ended += kind == HEADERS and bool(flags & END_STREAM)
        if ended == COUNT:
            break
    return outputs


def stdout_of(data):
    output = b""
    while data:
        end = 5 + int.from_bytes(data[1:5], "big")
        output += message_class("tenure.v1.ExecuteResponse").FromString(data[5:end]).stdout
        data = data[end:]
    return output


def test_ten_thousand_wait_for_stdin_at_little_cost_to_the_daemon(start_daemon):
    daemon = start_daemon(max_streams=COUNT)
    vm = daemon.add_tenant("acme", queue=COUNT, timeout="none", memory="2GiB")
    before = status_kib(daemon.process.pid, "RssAnon")
    start = execute(module="probe", function="echo")
    with contextlib.closing(Connection(daemon)) as connection, ThreadPoolExecutor() as pool:
        connection.open_window()
        reading = pool.submit(read_outputs, connection)
        path = {":path": "/tenure.v1.Vm/ExecuteStream"}
        connection.socket.sendall(b"".join(connection.request(start, flags=0, **path) for _ in range(COUNT)))
        wait_until(lambda: daemon.metric("tenure_calls_running", tenant="acme") == COUNT)
        growth_kib = status_kib(daemon.process.pid, "RssAnon") - before
        assert IS_SANITIZED or growth_kib < 3 * COUNT
        assert vm.number("add", 1, 2) == 3
        inputs = {stream: b"%d" % stream for stream in range(1, 2 * COUNT, 2)}
        connection.socket.sendall(
            b"".join(frame(DATA, END_STREAM, stream, execute(stdin=text)) for stream, text in inputs.items())
        )
        assert {stream: stdout_of(data) for stream, data in reading.result().items()} == inputs
    assert vm.GetGcStats().calls["ok"] == COUNT + 1
