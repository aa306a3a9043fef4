"""A daemon that serves HTTP on loopback, and clients for it: a stock one, and one that sends bytes as they are."""

import http.client
import socket
import subprocess
from dataclasses import dataclass

from harness import built_guest

HOST = "acme.test"


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def variables(self):
        """Of the guest's `env`."""
        return dict(line.split("=", 1) for line in self.body.decode().splitlines())

    @property
    def call_id(self):
        return int(self.headers["tenure-call-id"])


class Site:
    """The tenant `acme` has HOST, and routes everything to the guest `cgi`. `tenant` changes its keys."""

    def __init__(self, start_daemon, tenant=None, **keys):
        self.tenant = {"hosts": [HOST], "modules": {"cgi": str(built_guest("cgi"))}, "routes": {"/": "cgi"}}
        self.tenant |= tenant or {}
        self.daemon = start_daemon(**{"http": ["http://127.0.0.1:0"], "tenants": {"acme": self.tenant}, **keys})
        self.urls = list(self.daemon.admin().GetDaemon().http_addresses)
        self.port = int(self.urls[0].rpartition(":")[2])
        self.vm = self.daemon.vm("acme")

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def request(self, path="/", body=None, headers=None, method=None, host=HOST):
        connection = self.connect()
        try:
            connection.request(
                method or ("GET" if body is None else "POST"), path, body, {"Host": host, **(headers or {})}
            )
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())
        finally:
            connection.close()

    def dial(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def send(self, data):
        """All that comes back until the daemon closes the connection."""
        with self.dial() as client:
            client.sendall(data)
            return read_to_end(client)

    def curl(self, path, *flags, stdin=b""):
        command = [
            "curl",
            "--silent",
            "--show-error",
            "--noproxy",
            "*",
            "--max-time",
            "120",
            "--header",
            f"Host: {HOST}",
        ]
        return subprocess.run([*command, *flags, self.urls[0] + path], input=stdin, capture_output=True)

    def log(self, call_id=None):
        entries = [entry for entry in self.vm.GetLogs() if call_id in (None, entry.call_id)]
        return "\n".join(f"{entry.kind}: {entry.text.decode()}" for entry in entries)


def head(path="/", *lines, method="GET", version="1.1", host=HOST):
    return "\r\n".join([f"{method} {path} HTTP/{version}", f"Host: {host}", *lines, "", ""]).encode()


def read_to_end(client):
    return b"".join(iter(lambda: client.recv(1 << 16), b""))


def read_until(client, marker):
    data = b""
    while marker not in data:
        piece = client.recv(1 << 16)
        assert piece, data
        data += piece
    return data
