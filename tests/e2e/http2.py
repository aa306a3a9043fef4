"""HTTP/2 and gRPC spoken by hand, for what no stock client would send."""

import socket
import struct

import pytest
from api import message_class

DATA, HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY, WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
END_STREAM, ACK, END_HEADERS = 1, 1, 4
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
ADD = message_class("tenure.v1.ExecuteRequest")(module="probe", function="add", args=[{"i32": 2}, {"i32": 3}])


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def framed(message, compressed=False):
    return struct.pack(">BI", compressed, len(message)) + message


def execute(**fields):
    return framed(message_class("tenure.v1.ExecuteRequest")(**fields).SerializeToString())


class Connection:
    def __init__(self, daemon, connected=None):
        """`connected` is a socket to use instead of the daemon's Unix socket."""
        self.socket = connected or socket.socket(socket.AF_UNIX)
        self.socket.settimeout(30)
        if not connected:
            self.socket.connect(str(daemon.socket))
        self.input = self.socket.makefile("rb")
        self.stream = -1
        self.socket.sendall(PREFACE + frame(SETTINGS, 0, 0))

    def close(self):
        self.input.close()
        self.socket.close()

    def open_window(self):
        """Makes room for more answers than the first 64 KiB."""
        self.socket.sendall(frame(WINDOW_UPDATE, 0, 0, struct.pack(">I", 1 << 30)))

    def request(self, body, *extra, flags=END_STREAM, **changed):
        """The frames of one call. `changed` replaces headers, and `extra` pairs are added."""
        self.stream += 2
        headers = {":method": "POST", ":scheme": "http", ":path": "/tenure.v1.Vm/Execute", ":authority": "localhost"}
        headers |= {"content-type": "application/grpc", "x-tenant": "acme", **changed}
        fields = [*headers.items(), *extra]
        block = b"".join(b"\0" + b"".join(bytes([len(text)]) + text.encode() for text in field) for field in fields)
        return frame(HEADERS, END_HEADERS, self.stream, block) + frame(DATA, flags, self.stream, body)

    def frames(self):
        while head := self.input.read(9):
            yield *struct.unpack(">BBI", head[3:]), self.input.read(int.from_bytes(head[:3], "big"))

    def call(self, body, *extra, **changed):
        """The data of the answer, which a failure has none of."""
        self.socket.sendall(self.request(body, *extra, **changed))
        data = b""
        for kind, flags, stream, payload in self.frames():
            data += payload if (kind, stream) == (DATA, self.stream) else b""
            if (kind, stream) == (HEADERS, self.stream) and flags & END_STREAM:
                return data
        pytest.fail("the daemon closed the connection")

    def adds(self, *extra, **changed):
        data = self.call(framed(ADD.SerializeToString()), *extra, **changed)
        return bool(data) and message_class("tenure.v1.ExecuteResponse").FromString(data[5:]).results[0].i32 == 5
