"""Fixtures: `vmctl serve`, and a service on loopback for guests to call."""

import http.server
import signal
import threading

import pytest
from built import Served


@pytest.fixture
def serve(home):
    started = []

    def start(module, *flags):
        started.append(Served(home / f"serve{len(started)}.log", module, *flags))
        return started[-1].wait_until_ready()

    yield start
    for served in started:
        served.process.send_signal(signal.SIGTERM)
        try:
            served.process.wait(30)
        finally:
            served.process.kill()
        print(served.log()[-8000:])


class Upstream(http.server.BaseHTTPRequestHandler):
    """Answers with what it was sent. On /refuse it reads no body, and on /stall it never answers."""

    protocol_version = "HTTP/1.1"

    def answer(self):
        if self.path == "/refuse":
            self.send_error(413)
            self.wfile.flush()
            self.server.is_over.wait(60)
            return
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.path == "/stall":
            self.server.is_over.wait(60)
            return
        self.send_response(418)
        self.send_header("x-seen", f"{self.command} {self.path} {self.headers['x-tag']}")
        self.send_header("content-length", str(len(body) + (self.path == "/short")))
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = self.path == "/short"

    do_GET = do_POST = do_PURGE = answer


@pytest.fixture
def upstream():
    """Its URL."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Upstream) as server:
        server.is_over = threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.is_over.set()
        server.shutdown()
