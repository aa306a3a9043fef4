"""HTTP on the wire: framing, limits, timeouts, streaming, TLS and draining."""

import contextlib
import http.client
import io
import random
import re
import signal
import socket
import ssl
import struct
import threading
import time
from types import SimpleNamespace

import http2
import pytest
from harness import IS_SANITIZED, make_certificate, status_kib, wait_until
from web import HOST, Site, head, read_to_end, read_until

CLOSE = "Connection: close"
CHUNKED = "Transfer-Encoding: chunked"
VERSIONS = ["--http1.1", "--http2-prior-knowledge"]


@pytest.fixture
def site(start_daemon):
    return Site(start_daemon)


def statuses(data):
    return [int(status) for status in re.findall(rb"HTTP/1\.1 (\d+) ", data)]


def bodies(data):
    for text in re.split(rb"(?=HTTP/1\.1 \d+ )", data)[1:]:
        response = http.client.HTTPResponse(SimpleNamespace(makefile=lambda mode, text=text: io.BytesIO(text)))
        response.begin()
        yield response.read()


def test_pipelined_requests_are_answered_in_order_however_they_are_cut_up(site):
    requests = b"".join(head("/echo", "Content-Length: 3", "X-Empty:", method="POST") + b"<%d>" % i for i in range(5))
    requests += head("/echo", CHUNKED, CLOSE, method="POST") + b"1;a=b\r\n<\r\n2\r\n5>\r\n0\r\nSum: 1\r\n\r\n"
    chance = random.Random(16)
    for longest, pause in [(len(requests), 0), (40, 0), (2, 0), (2, 0.002)]:
        with site.dial() as client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            rest = requests
            while rest:
                size = chance.randint(longest // 2, longest)
                client.sendall(rest[:size])
                rest = rest[size:]
                time.sleep(pause)
            data = read_to_end(client)
        assert statuses(data) == [200] * 6
        assert list(bodies(data)) == [b"<%d>" % i for i in range(6)]


def test_a_request_that_could_be_read_in_two_ways_ends_its_connection(site):
    def post(*lines, **keys):
        return head("/echo", *lines, method="POST", **keys)

    cases = [
        (400, post("Content-Length: 5", CHUNKED) + b"0\r\n\r\n"),
        (400, post("Content-Length: 0", "Content-Length: 0")),
        (400, post("Content-Length: +0")),
        (400, post("Content-Length: 0, 0")),
        (400, post("Content-Length : 0")),
        (400, post("Transfer-Encoding: gzip, chunked") + b"0\r\n\r\n"),
        (400, post("Transfer-Encoding: identity")),
        (400, post("Transfer-Encoding:")),
        (400, post(CHUNKED, CHUNKED) + b"0\r\n\r\n"),
        (400, post(CHUNKED, version="1.0") + b"0\r\n\r\n"),
        (400, post("A: b\n" + CHUNKED) + b"0\r\n\r\n"),
        (400, post("A: b\r" + CHUNKED) + b"0\r\n\r\n"),
        (400, post("A:\rx" + CHUNKED) + b"0\r\n\r\n"),
        (400, post("A: b", " folded")),
        (400, b"GET / HTTP/1.1\r\n:\r\n\r\n"),
        (400, post(": b")),
        (400, post("A: b\0c")),
        (400, post(CHUNKED) + b"1\nx\r\n0\r\n\r\n"),
        (400, post(CHUNKED) + b"1;a\nb\r\nx\r\n0\r\n\r\n"),
        (400, post(CHUNKED) + b"1\r\nxyz0\r\n\r\n"),
        (400, post(CHUNKED) + b"0x1\r\nx\r\n0\r\n\r\n"),
        (400, post(CHUNKED) + b"10000000000000001\r\nx\r\n0\r\n\r\n"),
        (414, head("/" + "a" * 9000)),
        (431, head("/", "A: " + "b" * 33000)),
        (431, head("/", *["A: b"] * 300)),
        (431, post(CHUNKED) + b"1;" + b"a" * 33000 + b"\r\nx\r\n0\r\n\r\n"),
        (501, head("acme.test:443", method="CONNECT")),
        (505, head("/", version="2.0")),
    ]
    for status, request in cases:
        assert statuses(site.send(request + head("/smuggled"))) == [status], request[:200]
    assert site.daemon.metric("tenure_calls_total") == 0


def test_a_request_needs_one_host_and_a_sound_path(site):
    for request in [
        b"GET / HTTP/1.1\r\nConnection: close\r\n\r\n",
        head("/", f"Host: {HOST}", CLOSE),
        head("/%zz", CLOSE),
        head("/%00", CLOSE),
        head("*", CLOSE, method="OPTIONS"),
    ]:
        assert statuses(site.send(request)) == [400], request
    assert site.request(host=f"user@{HOST}").status == 400
    assert site.request(headers={"Expect": "more"}).status == 417
    assert site.request(f"http://{HOST}/env", host="other.test").variables["HTTP_HOST"] == HOST
    assert site.request(host="ACME.test.:8080").status == 200


def test_hop_by_hop_fields_pass_in_neither_direction(site):
    asked = {"Connection": "upgrade, x-hop", "Upgrade": "h2c", "X-Hop": "1", "TE": "trailers", "X-Kept": "2"}
    seen = {key for key in site.request("/env", headers=asked).variables if key.startswith("HTTP_")}
    assert seen == {"HTTP_HOST", "HTTP_ACCEPT_ENCODING", "HTTP_X_KEPT", "HTTP_X_FORWARDED_FOR"}
    output = (
        b"Connection: x-hop\nX-Hop: 1\nKeep-Alive: 9\nTransfer-Encoding: gzip\nTenure-Call-Id: 0\nX-Kept: 2\n\nbody"
    )
    response = site.request("/raw", output)
    assert set(response.headers) - {"content-length", "transfer-encoding"} == {"x-kept", "date", "tenure-call-id"}
    assert (response.body, len(response.headers.get_all("tenure-call-id"))) == (b"body", 1)
    assert response.call_id > 0


def test_the_clients_address_counts_only_from_a_trusted_proxy(site):
    claims = {"X-Forwarded-For": "192.0.2.1, 192.0.2.2, 10.1.1.1", "X-Forwarded-Proto": "https"}
    claims |= {"Forwarded": "for=192.0.2.3", "X-Real-IP": "192.0.2.4", "X_Forwarded_For": "192.0.2.5"}
    response = site.request("/env", headers=claims)
    assert b"192.0.2" not in response.body and b"https" not in response.body
    assert response.variables["REMOTE_ADDR"] == response.variables["HTTP_X_FORWARDED_FOR"] == "127.0.0.1"

    site.daemon.reload(trusted_proxies=["127.0.0.1", "10.0.0.0/8"])
    response = site.request("/env", headers=claims)
    assert set(re.findall(rb"192\.0\.2\.\d", response.body)) == {b"192.0.2.2"}
    assert (response.variables["REMOTE_ADDR"], response.variables["HTTPS"]) == ("192.0.2.2", "on")
    assert site.request("/env", headers={"X-Forwarded-For": "192.0.2.1, ?"}).variables["REMOTE_ADDR"] == "127.0.0.1"


def test_a_response_that_cannot_have_a_body_has_none(site):
    requests = head("/fill?100", method="HEAD")
    for output in [b"Status: 204\nContent-Length: 5\n\nstray", b"Status: 304\n\nstray"]:
        requests += head("/raw", f"Content-Length: {len(output)}", method="POST") + output
    data = site.send(requests + head("/", CLOSE))
    assert statuses(data) == [200, 204, 304, 200]
    assert b"stray" not in data and b"xxx" not in data and b"content-length: 5" not in data
    assert site.curl("/fill?100", "--http2-prior-knowledge", "--head").returncode == 0


def test_expect_is_answered_only_for_a_request_that_will_be_read(site):
    with site.dial() as client:
        client.sendall(head("/count", "Expect: 100-continue", "Content-Length: 2", CLOSE, method="POST"))
        assert read_until(client, b"\r\n\r\n").startswith(b"HTTP/1.1 100 Continue\r\n\r\n")
        client.sendall(b"ab")
        assert b"\r\n2" in read_to_end(client)
    assert statuses(site.send(head("/", "Expect: 100-continue", f"Content-Length: {1 << 31}", method="POST"))) == [413]
    assert "`max_body` of 1GiB" in site.log()


@pytest.mark.parametrize("version", VERSIONS)
def test_bodies_flow_both_ways_at_once(site, version):
    body = random.Random(1).randbytes(3 << 20)
    done = site.curl("/echo", version, "--data-binary", "@-", stdin=body)
    assert (done.stderr, done.stdout == body) == (b"", True)


def test_each_piece_of_a_body_is_passed_on_as_it_comes(site):
    with site.dial() as client:
        client.sendall(head("/echo", "Content-Length: 6", method="POST"))
        for word in (b"one", b"two"):
            client.sendall(word)
            read_until(client, word)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_response_that_fails_half_way_is_cut_off_visibly(site, version):
    for path, output in [
        ("/rawtrap?300", b"A: b\n\npart"),
        ("/rawexit?300", b"A: b\n\npart"),
        ("/rawtrap?300", b"Content-Length: 4\n\npart"),
        ("/raw?300", b"Content-Length: 5\n\npart"),
    ]:
        done = site.curl(path, version, "--fail", "--data-binary", "@-", stdin=output)
        assert done.returncode != 0, (path, output)
    assert site.daemon.metric("tenure_http_requests_total", status="cut_off") > 0


def test_an_old_client_sees_the_end_or_a_reset(site):
    def ask(path):
        return site.send(head(path, "Content-Length: 10", method="POST", version="1.0") + b"A: b\n\npart")

    assert ask("/raw?300").endswith(b"\r\n\r\npart")
    with pytest.raises(ConnectionResetError):
        ask("/rawtrap?1000")


def test_a_client_that_leaves_stops_its_call(start_daemon):
    site = Site(start_daemon, {"timeout": "none"})
    with site.dial() as client:
        client.sendall(head("/sleep?600000"))
        (call,) = wait_until(site.daemon.running_calls)
        assert (call.method, call.module) == ("HTTP", "cgi")
    wait_until(lambda: not site.daemon.admin().ListCalls().calls)
    with site.dial() as client:
        client.sendall(head("/sleep?600000", CLOSE))
        site.daemon.admin().CancelCall(id=wait_until(site.daemon.running_calls)[0].id)
        assert statuses(read_to_end(client)) == [503]


def test_a_client_that_does_not_read_holds_its_guest_back_and_is_dropped(start_daemon):
    site = Site(start_daemon, {"timeout": "none"}, stall_timeout="2s")
    with site.dial() as client:
        client.sendall(head(f"/fill?{1 << 40}"))
        wait_until(site.daemon.running_calls)
        while calls := site.daemon.admin().ListCalls().calls:
            assert calls[0].buffered_bytes <= 256 << 10
            time.sleep(0.05)
        with pytest.raises(ConnectionResetError):
            read_to_end(client)
    assert "`stall_timeout`" in site.log()


def test_slow_and_idle_clients_are_timed_out(start_daemon):
    site = Site(start_daemon, {"timeout": "none"}, http_header_timeout="1s", http_idle_timeout="2s", stall_timeout="1s")
    starts = [b"", b"PR", b"GET / HT", head("/"), head("/raw", "Content-Length: 9", method="POST")]
    clients = [site.dial() for _ in starts]
    for client, start in zip(clients, starts, strict=True):
        client.sendall(start)
    quiet = http2.Connection(None, site.dial())
    assert [statuses(read_to_end(client)) for client in clients] == [[], [], [408], [200], [408]]
    assert http2.GOAWAY in [kind for kind, *_ in quiet.frames()]
    for client in [*clients, quiet]:
        client.close()


def test_silent_connections_make_way_for_a_newcomer(start_daemon):
    site = Site(start_daemon, http_max_connections=4)
    silent = [site.dial() for _ in range(8)]
    assert site.request().status == 200
    assert silent[0].recv(1) == b""
    assert site.daemon.metric("tenure_daemon_http_connections") <= 4
    for client in silent:
        client.close()


def open_request(connection, path, *extra, body=b"", flags=http2.END_STREAM):
    changed = {":path": path, ":authority": HOST}
    connection.socket.sendall(connection.request(body, *extra, flags=flags, **changed))


def read_response(connection):
    data = b""
    for kind, flags, stream, payload in connection.frames():
        data += payload if (kind, stream) == (http2.DATA, connection.stream) else b""
        if stream == connection.stream and kind in (http2.DATA, http2.HEADERS) and flags & http2.END_STREAM:
            return data
    pytest.fail("the daemon closed the connection")


def test_streams_of_http2_are_independent(start_daemon):
    site = Site(start_daemon, {"timeout": "none"})
    connection = http2.Connection(None, site.dial())
    open_request(connection, "/sleep?600000")
    wait_until(site.daemon.running_calls)
    open_request(connection, "/env", ("cookie", "a=1"), ("cookie", "b=2"))
    seen = read_response(connection)
    assert b"HTTP_COOKIE=a=1; b=2\n" in seen and b"SERVER_PROTOCOL=HTTP/2.0\n" in seen
    open_request(connection, "/", ("host", "other.test"))
    assert read_response(connection).startswith(b"400 ")
    changed = {":scheme": "x", ":authority": "other.test", ":path": f"http://{HOST}/"}
    connection.socket.sendall(connection.request(b"", **changed))
    assert read_response(connection).startswith(b"400 ")
    connection.socket.sendall(http2.frame(http2.RST_STREAM, 0, 1, struct.pack(">I", 8)))
    wait_until(lambda: not site.daemon.running_calls())
    connection.close()


@pytest.mark.parametrize("listener", ["http", "grpc"])
def test_a_header_block_that_expands_enormously_ends_its_connection(site, listener):
    def survives(repetitions):
        connection = http2.Connection(site.daemon, site.dial() if listener == "http" else None)
        indexed_field = b"\x40\x01a\x7f\xa1\x1e" + b"b" * 4000
        for stream, fields in [(1, indexed_field), (3, b"\xbe" * repetitions)]:
            block = b"\x82\x86\x84\x01\x01a" + fields
            connection.socket.sendall(http2.frame(http2.HEADERS, http2.END_HEADERS | http2.END_STREAM, stream, block))
        with contextlib.closing(connection), contextlib.suppress(ConnectionResetError):
            return any((kind, stream) == (http2.HEADERS, 3) for kind, _, stream, _ in connection.frames())

    assert survives(1)
    assert not survives(7)


def test_the_listener_gives_no_access_to_grpc(site):
    connection = http2.Connection(None, site.dial())
    connection.socket.sendall(connection.request(http2.framed(b""), **{":path": "/tenure.v1.Admin/GetDaemon"}))
    assert read_response(connection).startswith(b"404 Not Found\n")
    connection.close()


def test_tls_chooses_the_certificate_by_name_and_the_protocol_by_alpn(start_daemon, home):
    names = ["first.test", HOST]
    for name in names:
        make_certificate(home, name, f"DNS:{name}")
    certificates = [{"cert_file": f"{name}.crt", "key_file": f"{name}.key"} for name in names]
    site = Site(start_daemon, http=["https://127.0.0.1:0"], http_tls=certificates)

    def shake_hands(name, authority, protocols):
        context = ssl.create_default_context(cafile=home / f"{authority}.crt")
        context.check_hostname = False
        context.set_alpn_protocols(protocols)
        with context.wrap_socket(site.dial(), server_hostname=name) as client:
            return client.selected_alpn_protocol()

    assert shake_hands(HOST, HOST, ["http/1.1", "h2"]) == "h2"
    assert shake_hands("unknown.test", "first.test", ["http/1.1"]) == "http/1.1"
    assert shake_hands(None, "first.test", []) is None
    for flag, protocol in [("--http1.1", b"HTTP/1.1"), ("--http2", b"HTTP/2.0")]:
        seen = site.curl("/env", flag, "--insecure").stdout
        assert b"HTTPS=on\n" in seen and b"SERVER_PROTOCOL=" + protocol in seen
        body = bytes(1 << 20)
        assert site.curl("/echo", flag, "--insecure", "--data-binary", "@-", stdin=body).stdout == body
    site.daemon.reload(http_tls=certificates[1:])
    assert shake_hands(None, HOST, []) is None


@pytest.mark.parametrize("version", VERSIONS)
def test_draining_finishes_the_requests_under_way(site, version):
    idle = site.connect()
    idle.request("GET", "/", headers={"Host": HOST})
    idle.getresponse().read()
    results = []
    slow = threading.Thread(target=lambda: results.append(site.curl("/sleep?2000", version)))
    slow.start()
    wait_until(site.daemon.running_calls)
    assert site.daemon.stop(signal.SIGTERM) == 0
    slow.join()
    assert (results[0].stdout, results[0].stderr) == (b"hello\n", b"")
    assert idle.sock.recv(1) == b""
    idle.close()


def test_requests_left_after_the_drain_timeout_get_503(start_daemon):
    site = Site(start_daemon, {"timeout": "none"}, drain_timeout="200ms")
    with site.dial() as client:
        client.sendall(head("/sleep?600000"))
        wait_until(site.daemon.running_calls)
        assert site.daemon.stop(signal.SIGTERM) == 0
        assert statuses(read_to_end(client)) == [503]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("size", [64 << 20, pytest.param(1 << 30, marks=pytest.mark.heavy)])
def test_a_large_body_streams_each_way_in_constant_memory(start_daemon, home, version, size):
    site = Site(start_daemon, {"timeout": "none"})
    site.request()
    processes = [site.daemon.process.pid, site.daemon.worker_pid("acme")]
    before = [status_kib(pid, "VmHWM") for pid in processes]
    with open(home / "zeros", "wb") as file:
        file.truncate(size)
    assert site.curl("/count", version, "--upload-file", home / "zeros").stdout == b"%d" % size
    written = site.curl(f"/fill?{size}", version, "--output", "/dev/null", "--write-out", "%{size_download}")
    assert written.stdout == b"%d" % size
    growth = [status_kib(pid, "VmHWM") - old for pid, old in zip(processes, before, strict=True)]
    print("growth of the daemon and the worker, in KiB:", growth)
    assert IS_SANITIZED or max(growth) < 16 << 10
