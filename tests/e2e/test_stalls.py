"""Clients that stop reading their replies, or stop in the middle of a request."""

import contextlib
import struct
import threading
import time

import pytest
from api import fails, message_class
from harness import GUESTS, wait_until
from http2 import DATA, END_STREAM, HEADERS, RST_STREAM, WINDOW_UPDATE, Connection, execute, frame, framed

MIB = 1 << 20
REPLY = 2_500_000
WRITE = execute(module="writer", function="write", args=[{"i32": REPLY}])


@pytest.fixture
def connection(daemon, vm):
    vm.Compile(name="writer", source=(GUESTS / "writer.wat").read_bytes())
    with contextlib.closing(Connection(daemon)) as connection:
        yield connection


def calls_in(daemon, state):
    return [call for call in daemon.admin().ListCalls().calls if call.state == state]


def buffered(daemon):
    return daemon.metric("tenure_buffered_bytes", tenant="acme")


def leave_replies_unread(daemon, connection, count, **headers):
    connection.socket.sendall(b"".join(connection.request(WRITE, **headers) for _ in range(count)))
    wait_until(lambda: len(calls_in(daemon, "sending")) == count)


def leave_an_upload_half_sent(daemon, connection, **headers):
    chunk = framed(message_class("tenure.v1.CompileRequest")(name="m", source=bytes(10_000)).SerializeToString())
    headers[":path"] = "/tenure.v1.Vm/CompileStream"
    connection.socket.sendall(connection.request(chunk, flags=0, **headers))
    wait_until(lambda: calls_in(daemon, "receiving"))


def test_what_they_hold_is_shown(daemon, vm, connection):
    leave_replies_unread(daemon, connection, 4)
    leave_an_upload_half_sent(daemon, connection)
    assert all(call.buffered_bytes >= REPLY and call.function == "write" for call in calls_in(daemon, "sending"))
    [upload] = calls_in(daemon, "receiving")
    assert (upload.method, upload.module) == ("CompileStream", "m") and upload.buffered_bytes >= 10_000
    assert vm.GetGcStats().buffered_bytes == buffered(daemon) > 4 * REPLY
    assert daemon.vmctl("call", "list").stdout.count(b"sending") == 4


@pytest.mark.parametrize("act", ["revoke", "suspend", "delete", "cancel"])
def test_an_operator_can_free_it(daemon, connection, act):
    admin = daemon.admin()
    created = admin.CreateToken(tenant="acme")
    leave_replies_unread(daemon, connection, 8, authorization=f"Bearer {created.secret}")
    leave_an_upload_half_sent(daemon, connection, authorization=f"Bearer {created.secret}")
    if act == "revoke":
        admin.RevokeToken(id=created.token.id)
    elif act == "cancel":
        for call in admin.ListCalls().calls:
            admin.CancelCall(id=call.id)
    else:
        (admin.SuspendTenant if act == "suspend" else admin.DeleteTenant)(name="acme")
    reset = (stream for kind, _, stream, _ in connection.frames() if kind == RST_STREAM)
    assert {next(reset) for _ in range(9)} == set(range(1, 19, 2))
    assert (buffered(daemon), list(admin.ListCalls().calls)) == (0, [])


def test_it_is_freed_after_stall_timeout(daemon, connection):
    leave_replies_unread(daemon, connection, 4)
    leave_an_upload_half_sent(daemon, connection)
    connection.socket.sendall(connection.request(WRITE[:-1], flags=0))
    daemon.reload(stall_timeout="1s")
    wait_until(lambda: not daemon.admin().ListCalls().calls and not buffered(daemon))
    assert "stalled calls" in daemon.log()


def test_it_is_freed_at_the_clients_deadline(daemon, connection):
    connection.socket.sendall(connection.request(WRITE, **{"grpc-timeout": "1S"}))
    assert any(kind == RST_STREAM for kind, _, _, _ in connection.frames())
    wait_until(lambda: not buffered(daemon))


def test_one_tenant_cannot_spend_the_memory_budget(daemon, vm, connection):
    other = daemon.add_tenant("other")
    daemon.reload(memory_budget="256MiB")
    for _ in range(16):
        connection.socket.sendall(b"".join(connection.request(WRITE) for _ in range(8)))
        wait_until(lambda: connection.stream < 2 * sum(vm.GetGcStats().calls.values()))
        assert 0 < buffered(daemon) <= 128 * MIB
        assert other.number("next") == 1
    wait_until(lambda: buffered(daemon) <= 32 * MIB)  # Long before `stall_timeout`.
    assert "refusing new work" not in daemon.log()


def test_a_slow_reader_is_not_cut_off(daemon, connection):
    daemon.reload(stall_timeout="2s")
    connection.open_window()
    connection.socket.sendall(connection.request(WRITE))
    size = 0
    for kind, flags, stream, payload in connection.frames():
        assert kind != RST_STREAM
        if kind == HEADERS and flags & END_STREAM:
            break
        if kind == DATA and payload:
            size += len(payload)
            time.sleep(0.025)
            connection.socket.sendall(frame(WINDOW_UPDATE, 0, stream, struct.pack(">I", len(payload))))
    assert size > REPLY


def test_a_stream_may_pause_for_longer(daemon, vm):
    daemon.reload(stall_timeout="1s")

    def slow_input():
        yield {"module": "probe", "function": "echo", "stdin": b"a"}
        time.sleep(2)
        yield {"stdin": b"b"}

    assert b"".join(reply.stdout for reply in vm.ExecuteStream(slow_input())) == b"ab"


def test_a_stock_client_is_told_why_its_upload_was_ended(daemon, vm):
    daemon.reload(stall_timeout="1s")
    is_over = threading.Event()

    def chunks():
        yield {"name": "m", "source": b"(module"}
        is_over.wait(60)

    with fails("DEADLINE_EXCEEDED", "stall_timeout"):
        vm.CompileStream(chunks(), deadline=20)
    is_over.set()
