"""The servers on loopback that wasi-testsuite's HTTP clients call, as their descriptions ask for them."""

import contextlib
import http.client
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Endpoints(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __getattr__(self, name):
        if not name.startswith("do_"):
            raise AttributeError(name)
        return self.answer

    def log_message(self, *arguments):
        pass

    def read_content(self):
        """The body and the trailers. A request that is cut off raises ValueError."""
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0))), []
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:size]
        return body, http.client.parse_headers(self.rfile).items()

    def describe_response(self, body, trailers):
        matches = (
            each for each in self.server.endpoints if (each["method"], each["path"]) == (self.command, self.path)
        )
        endpoint = next(matches, {"response": {"status": 404}})
        if endpoint.get("mode") == "echo-body":
            return {"body": body.decode()}, []
        if endpoint.get("mode") != "echo-headers":
            return endpoint["response"], endpoint["response"].get("headers", {}).items()
        fields = [("x-request-method", self.command), ("x-request-path", self.path)]
        fields += [(f"x-echo-{name}", value) for name, value in self.headers.items()]
        return {}, fields + [(f"x-trailer-{name}", value) for name, value in trailers]

    def answer(self):
        try:
            response, fields = self.describe_response(*self.read_content())
        except ValueError:
            self.close_connection = True
            return
        content = response.get("body", "").encode()
        framing = ("Content-Length", len(content))
        if "chunks" in response:
            lines = [f"{len(chunk):x}\r\n{chunk}" for chunk in response["chunks"]]
            lines += ["0", *(f"{name}: {value}" for name, value in response.get("trailers", {}).items()), "", ""]
            content, framing = "\r\n".join(lines).encode(), ("Transfer-Encoding", "chunked")
        self.send_response(response.get("status", 200))
        for name, value in [*fields, framing]:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)


@contextlib.contextmanager
def listening(description):
    """Gives the server's authority. That of a closed one is a port that is held, and refuses connections."""
    if description.get("kind") == "closed":
        with socket.socket() as held:
            held.bind(("127.0.0.1", 0))
            yield f"127.0.0.1:{held.getsockname()[1]}"
        return
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoints) as server:
        server.endpoints = description["endpoints"]
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
