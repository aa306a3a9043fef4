"""Servers on loopback for guests to call: HTTP, with TLS or without, and DNS."""

import contextlib
import socket
import socketserver
import ssl
import struct
import threading
from dataclasses import dataclass

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


@dataclass
class Request:
    line: str
    headers: dict
    body: bytes
    trailers: dict
    port: int  # The client's, which tells connections apart.


def read_fields(file):
    lines = iter(lambda: file.readline().decode().rstrip("\r\n"), "")
    return {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}


def read_chunks(file):
    while size := int(file.readline(), 16):
        yield file.read(size)
        file.readline()


class HttpHandler(socketserver.StreamRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError, ValueError):
            while line := self.rfile.readline().decode().rstrip():
                headers = read_fields(self.rfile)
                if "transfer-encoding" in headers:
                    body, trailers = b"".join(read_chunks(self.rfile)), read_fields(self.rfile)
                else:
                    body, trailers = self.rfile.read(int(headers.get("content-length", 0))), {}
                self.server.requests.append(Request(line, headers, body, trailers, self.client_address[1]))
                self.wfile.write(self.server.reply)
                if self.server.hangs_up:
                    return


class Served:
    """Serves on a thread of its own, within `with`."""

    daemon_threads = True

    def __enter__(self):
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Upstream(Served, socketserver.ThreadingTCPServer):
    """Keeps each request, and answers with the bytes in `reply`. `certificate` is a path without .crt or .key."""

    request_queue_size = 128

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), HttpHandler)
        self.requests, self.reply, self.hangs_up, self.connections = [], OK, False, 0
        self.authority = f"127.0.0.1:{self.server_address[1]}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(f"{certificate}.crt", f"{certificate}.key")
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def verify_request(self, *_):
        self.connections += 1
        return True


class DnsHandler(socketserver.BaseRequestHandler):
    def handle(self):
        query, server = self.request
        end, labels = 12, []
        while size := query[end]:
            labels.append(query[end + 1 : end + 1 + size].decode().lower())
            end += 1 + size
        name, question = ".".join(labels), query[12 : end + 5]
        self.server.asked.append(name)
        if name.startswith("silent."):
            return
        is_known = name in self.server.names
        addresses = self.server.names[name] if is_known and question[-4:-2] == b"\0\1" else []
        answers = [b"\xc0\x0c" + struct.pack(">HHIH", 1, 1, 60, 4) + socket.inet_aton(each) for each in addresses]
        header = query[:2] + struct.pack(">HHHHH", 0x8180 if is_known else 0x8183, 1, len(answers), 0, 0)
        server.sendto(header + question + b"".join(answers), self.client_address)


class Resolver(Served, socketserver.UDPServer):
    """`names` has lists of IPv4 addresses. A name that starts with "silent." gets no answer."""

    def __init__(self, names):
        super().__init__(("127.0.0.1", 0), DnsHandler)
        self.names, self.asked = names, []
