"""The service manager's protocols, with the test standing in for it."""

import os
import socket
import subprocess

import grpc
import pytest
from harness import BIN, CHANNEL_OPTIONS, Daemon


@pytest.fixture
def notices(home):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind(str(home / "notify"))
        receiver.settimeout(30)
        yield receiver


def test_readiness_reloading_and_stopping_are_announced(home, notices):
    daemon = Daemon(home).start(env=os.environ | {"NOTIFY_SOCKET": notices.getsockname()})
    try:
        assert notices.recv(100) == b"READY=1"
        daemon.reload()
        assert [notices.recv(100) for _ in range(2)] == [b"RELOADING=1", b"READY=1"]
    finally:
        assert daemon.stop() == 0
    assert notices.recv(100) == b"STOPPING=1"


def test_the_watchdog_is_fed(home, notices):
    daemon = Daemon(home).start(env=os.environ | {"NOTIFY_SOCKET": notices.getsockname(), "WATCHDOG_USEC": "100000"})
    try:
        assert [notices.recv(100) for _ in range(4)] == [b"READY=1"] + [b"WATCHDOG=1"] * 3
    finally:
        daemon.stop()


def test_an_inherited_socket_is_served_and_left_in_place(home):
    daemon = Daemon(home)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(daemon.socket))
        listener.listen()
        with grpc.insecure_channel(daemon.address, CHANNEL_OPTIONS) as channel:
            early = daemon.admin(channel=channel).GetDaemon(future=True)
            script = 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 0</dev/null'
            command = ["sh", "-c", script, "sh", BIN / "tenured", "--config", daemon.config]
            daemon.process = subprocess.Popen(command, stdin=listener)
            try:
                assert early.result().pid == daemon.process.pid
            finally:
                assert daemon.stop() == 0
    assert daemon.socket.exists()
