"""How connections and processes end."""

import contextlib
import os
import signal
import socket
import ssl
import struct
import time

import pytest
from harness import GUESTS, children_of, make_certificate, wait_until
from http2 import DATA, END_STREAM, HEADERS, SETTINGS, WINDOW_UPDATE, Connection, execute, frame
from namespaces import UNSHARE, launcher, needs_namespaces

REPLY = 3_000_000


def connect(daemon, with_tls):
    """Its small buffer keeps a reply in flight, as a slow link does."""
    plain = socket.socket()
    plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 32 << 10)
    plain.connect(("127.0.0.1", int(daemon.tcp_address.rpartition(":")[2])))
    if not with_tls:
        return Connection(daemon, plain)
    context = ssl.create_default_context(cafile=daemon.home / "server.crt")
    context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    context.set_alpn_protocols(["h2"])
    return Connection(daemon, context.wrap_socket(plain, server_hostname="tenure", suppress_ragged_eofs=False))


@pytest.mark.parametrize("with_tls", [False, True])
def test_sigterm_loses_no_reply_that_is_in_flight(start_daemon, home, with_tls):
    make_certificate(home, "server")
    daemon = start_daemon(tls={"cert_file": "server.crt", "key_file": "server.key"} if with_tls else None)
    daemon.add_tenant("acme").Compile(name="writer", source=(GUESTS / "writer.wat").read_bytes())
    token = daemon.admin().CreateToken(tenant="acme").secret
    size, has_status = 0, False
    with contextlib.closing(connect(daemon, with_tls)) as connection:
        connection.open_window()
        wide_streams = frame(SETTINGS, 0, 0, struct.pack(">HI", 4, 1 << 30))
        body = execute(module="writer", function="write", args=[{"i32": REPLY}])
        connection.socket.sendall(wide_streams + connection.request(body, authorization=f"Bearer {token}"))
        for kind, flags, _, payload in connection.frames():
            has_status |= kind == HEADERS and bool(flags & END_STREAM)
            if kind == DATA and payload:
                if not size:
                    daemon.process.terminate()
                size += len(payload)
                time.sleep(0.01)
                connection.socket.sendall(frame(WINDOW_UPDATE, 0, 0, struct.pack(">I", len(payload))))
    assert size > REPLY and has_status
    assert daemon.process.wait(10) == 0


def test_a_client_that_never_closes_does_not_keep_the_daemon(start_daemon):
    daemon = start_daemon(drain_timeout="10m")
    with contextlib.closing(connect(daemon, with_tls=False)) as connection:
        next(connection.frames())
        daemon.process.terminate()
        assert daemon.process.wait(30) == 0


@needs_namespaces
def test_as_process_1_the_daemon_leaves_no_zombies(daemon, home):
    daemon.stop()
    daemon.start(executable=launcher(home, *UNSHARE, "--pid", "--fork", "--mount-proc", "--kill-child"))
    [first] = children_of(daemon.process.pid)
    try:
        vm = daemon.add_tenant("acme")
        [template] = children_of(first)
        [worker] = children_of(template)
        os.kill(template, signal.SIGKILL)
        wait_until(lambda: not os.path.exists(f"/proc/{worker}"), seconds=10)
        assert vm.number("next") == 1
    finally:
        os.kill(first, signal.SIGTERM)
        daemon.process.wait(30)
