"""Requests that guests make, and wasi:http handlers. Every name and address here leads to loopback."""

import asyncio
import http.client
import random
import re
import resource
import socket
import ssl
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from components import invoke
from harness import IS_SANITIZED, ROOT, built_guest, free_port, make_certificate, status_kib, wait_until
from upstream import OK, Resolver, Upstream
from web import HOST, Site, head, read_to_end

ERRORS = re.findall(r'X\(\w+, "([\w-]+)"\)', (ROOT / "base/http.h").read_text())
GUEST = {"modules": {"proxy": str(built_guest("proxy"))}, "routes": {"/": "proxy"}}


@pytest.fixture
def upstream():
    with Upstream() as server:
        yield server


@pytest.fixture
def resolver():
    with Resolver({"api.test": ["127.0.0.1"], "two.test": ["127.0.0.2", "127.0.0.1"]}) as server:
        yield server


class Proxy(Site):
    def __init__(self, start_daemon, resolver, tenant, **keys):
        super().__init__(start_daemon, GUEST | tenant, outbound_resolvers=f"127.0.0.1:{resolver.port}", **keys)

    def allow(self, **settings):
        self.daemon.reload(tenants={"acme": self.tenant | settings})

    def fetch(self, authority, *flags, host=HOST):
        """The status that the guest got, or the name of its error."""
        status = self.request(headers={"X-To": authority, **dict.fromkeys(flags, "1")}, host=host).status
        return ERRORS[status - 550] if status >= 550 else status


@pytest.fixture
def start_proxy(start_daemon, resolver):
    return lambda tenant, **keys: Proxy(start_daemon, resolver, tenant, **keys)


@pytest.fixture
def site(start_proxy, upstream):
    return start_proxy({"allow_outbound": f"http://{upstream.authority}"})


def test_nothing_is_allowed_by_default_and_the_log_names_the_setting(start_proxy, upstream, resolver):
    site = start_proxy({})
    assert site.fetch(upstream.authority) == site.fetch(f"api.test:{upstream.port}") == "HTTP-request-denied"
    assert (
        f"outbound: GET http://{upstream.authority}: HTTP-request-denied: it is not in `allow_outbound`" in site.log()
    )
    assert (upstream.connections, resolver.asked) == (0, [])
    assert site.daemon.metric("tenure_outbound_requests_total", tenant="acme", status="denied") == 2


def test_the_address_that_a_name_leads_to_must_be_allowed_too(start_proxy, upstream):
    site = start_proxy({"allow_outbound": f"http://*:{upstream.port}"})
    for host in ["api.test", "localhost", "127.0.0.1", "[::ffff:127.0.0.1]"]:
        assert site.fetch(f"{host}:{upstream.port}") == "HTTP-request-denied"
    assert "its address is not public, and not in `allow_networks`" in site.log()
    assert site.fetch(f"0x7f.1:{upstream.port}") == "HTTP-request-URI-invalid"
    assert upstream.connections == 0

    site.allow(allow_networks="127.0.0.1")
    assert site.fetch(f"API.test.:{upstream.port}") == site.fetch(f"two.test:{upstream.port}") == 200
    assert upstream.requests[0].headers["host"] == f"api.test:{upstream.port}"
    site.allow()
    assert site.fetch(f"api.test:{upstream.port}") == "HTTP-request-denied"


def test_connections_and_names_are_reused_by_their_own_tenant_alone(start_proxy, upstream, resolver):
    rules = {"allow_outbound": f"http://api.test:{upstream.port}", "allow_networks": "127.0.0.0/8"}
    site, authority = start_proxy(rules), f"api.test:{upstream.port}"
    other = site.daemon.add_tenant("other", hosts="other.test", **rules)
    other.Compile(name="proxy", source=built_guest("proxy").read_bytes())
    other.AddRoute(prefix="/", module="proxy")
    assert [site.fetch(authority, host=host) for host in [HOST, "other.test"] * 2] == [200] * 4
    first, second, third, fourth = (request.port for request in upstream.requests)
    assert first == third != second == fourth
    assert len(resolver.asked) == 4  # Each tenant has asked for both families once.
    site.daemon.admin().UpdateTenant(name="other", unset=["allow_networks"])
    assert site.fetch(authority, host="other.test") == "HTTP-request-denied"


def test_a_request_arrives_as_the_guest_wrote_it(site, upstream):
    extra = {"X-To": upstream.authority, "X-Empty": "", "Accept-Encoding": "gzip"}
    upstream.reply = b"HTTP/1.1 103 Early Hints\r\nLink: a\r\n\r\nHTTP/1.1 302 Found\r\nLocation: /next\r\n"
    upstream.reply += b"Connection: x-hop\r\nX-Hop: 1\r\nContent-Encoding: gzip\r\nContent-Length: 3\r\n\r\nraw"
    response = site.request("/a?b=/../c", b"body", extra, method="PATCH")
    assert (response.status, response.body) == (302, b"raw")
    assert set(response.headers) == {"location", "content-encoding", "content-length", "date", "tenure-call-id"}
    (request,) = upstream.requests
    assert (request.line, request.body) == ("PATCH /a?b=/../c HTTP/1.1", b"body")
    assert request.headers == {
        "host": upstream.authority,
        "x-to": upstream.authority,
        "x-empty": "",
        "accept-encoding": "gzip",
        "x-forwarded-for": "127.0.0.1",
        "content-length": "4",
    }
    upstream.reply = b"HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\n"
    assert site.request("/", None, extra, method="HEAD").headers["content-length"] == "7"
    assert not {"content-length", "transfer-encoding"} & set(upstream.requests[-1].headers)
    assert site.daemon.metric("tenure_outbound_requests_total", status="302") == 1


def test_trailers_pass_in_both_directions(site, upstream):
    chunks = b"2\r\nhi\r\n0\r\nX-Sum: 1\r\nX-Forwarded-For: forged\r\n\r\n"
    lines = ["Transfer-Encoding: chunked", "Connection: close"]
    assert site.send(head("/", *lines, method="POST") + chunks).endswith(b"hi\r\n0\r\nx-sum: 1\r\n\r\n")
    upstream.reply = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nX-Back: 2\r\n\r\n"
    data = site.send(head("/", f"X-To: {upstream.authority}", *lines, method="POST") + chunks)
    assert data.endswith(b"ok\r\n0\r\nx-back: 2\r\n\r\n")
    assert (upstream.requests[0].body, upstream.requests[0].trailers) == (b"hi", {"x-sum": "1"})
    by_http2 = site.curl("/", "--http2-prior-knowledge", "--include", "--header", f"X-To: {upstream.authority}")
    assert by_http2.stdout.endswith(b"okx-back: 2\r\n")


def test_large_bodies_stream_out_and_back(site, upstream):
    body = random.Random(2).randbytes(20 << 20)
    upstream.reply = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(body) + body
    site.allow(timeout="none")
    for sent in [body, iter([body])]:
        assert site.request("/", sent, {"X-To": upstream.authority}).body == body
        assert upstream.requests.pop().body == body


def test_a_slow_reader_holds_the_server_back(site, upstream):
    upstream.reply = b"HTTP/1.1 200 OK\r\n\r\n" + bytes(64 << 20)
    upstream.hangs_up = True
    site.allow(timeout="none")
    with site.dial() as client:
        client.sendall(head("/", f"X-To: {upstream.authority}", version="1.0"))
        wait_until(lambda: upstream.requests)
        for _ in range(20):
            assert site.daemon.metric("tenure_buffered_bytes") < 2 << 20
            time.sleep(0.02)
        assert read_to_end(client).endswith(b"\r\n\r\n" + bytes(64 << 20))


def test_each_failure_has_its_code(start_proxy, upstream):
    closed = f"127.0.0.1:{free_port()}"
    allowed = [f"http://{upstream.authority}", f"https://{upstream.authority}", f"http://{closed}", "http://*.test"]
    site = start_proxy({"allow_outbound": allowed})
    assert site.fetch(closed) == "connection-refused"
    assert site.fetch("unknown.test") == "DNS-error"
    upstream.reply = b""
    assert site.fetch(upstream.authority, "X-Hurry") == "connection-read-timeout"
    upstream.hangs_up = True
    for upstream.reply, error in [
        (b"", "connection-terminated"),
        (b"SSH-2.0\r\n\r\n", "HTTP-protocol-error"),
        (b"HTTP/1.1 200 OK\r\nA b: c\r\n\r\n", "HTTP-protocol-error"),
        (b"HTTP/1.1 101 Switching\r\n\r\n", "HTTP-upgrade-failed"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip\r\n\r\n", "HTTP-response-transfer-coding"),
        (b"HTTP/1.1 200 OK\r\n" + b"A: %s\r\n" % (b"b" * 9000) * 8 + b"\r\n", "HTTP-response-header-section-size"),
    ]:
        assert site.fetch(upstream.authority) == error
    assert site.daemon.metric("tenure_outbound_requests_total", status="failed") == 9


@pytest.mark.parametrize("hangs_up", [True, False])
def test_a_response_that_stops_half_way_is_not_taken_for_whole(site, upstream, hangs_up):
    upstream.reply = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n"
    upstream.hangs_up = hangs_up
    try:
        assert site.fetch(upstream.authority, *([] if hangs_up else ["X-Hurry"])) != 200
    except http.client.IncompleteRead as cut:
        assert cut.partial in b"ok"


def test_certificates_are_verified(start_proxy, home):
    make_certificate(home, "api", "DNS:api.test")
    with Upstream(home / "api") as server:
        site = start_proxy({"allow_outbound": f"https://*.test:{server.port}", "allow_networks": "127.0.0.1"})
        assert site.fetch(f"api.test:{server.port}", "X-Tls") == "TLS-certificate-error"
        site.daemon.reload(outbound_ca_file="api.crt")
        assert site.fetch(f"api.test:{server.port}", "X-Tls") == 200
        assert site.fetch(f"two.test:{server.port}", "X-Tls") == "TLS-certificate-error"
        assert len(server.requests) == 1


def shake_hands_keeping_tickets(peer, certificate, count):
    """Returns what a server would send next: that many session tickets, and then a response."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{certificate}.crt", f"{certificate}.key")
    context.num_tickets = count
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    session = context.wrap_bio(incoming, outgoing, server_side=True)
    while True:
        incoming.write(peer.recv(65536))
        try:
            session.do_handshake()
            session.write(OK)
            return outgoing.read()
        except ssl.SSLWantReadError:
            peer.sendall(outgoing.read())


def test_a_server_that_sends_only_tickets_holds_up_nobody_else(start_proxy, home):
    make_certificate(home, "api", "DNS:api.test")
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as threads:
        authority = f"api.test:{listener.getsockname()[1]}"
        tenant = {"allow_outbound": f"https://{authority}", "allow_networks": "127.0.0.1"}
        site = start_proxy(tenant, outbound_ca_file="api.crt")
        fetch = threads.submit(site.fetch, authority, "X-Tls")
        listener.settimeout(60)
        with listener.accept()[0] as peer:
            sending = threads.submit(peer.sendall, shake_hands_keeping_tickets(peer, home / "api", 100_000))
            time.sleep(0.05)
            assert site.request(host="other.test").status == 404
            assert not sending.done()
            assert fetch.result() == 200


def test_the_daemons_proxy_variables_are_ignored(monkeypatch, start_proxy, upstream):
    with Upstream() as proxy:
        with monkeypatch.context() as environment:
            environment.setenv("http_proxy", f"http://{proxy.authority}")
            environment.setenv("no_proxy", "")
            site = start_proxy({"allow_outbound": [f"http://{upstream.authority}"], "allow_networks": "127.0.0.1"})
        assert site.fetch(upstream.authority) == 200
        assert (proxy.connections, upstream.connections) == (0, 1)


def test_requests_are_bounded_and_end_with_their_call(start_proxy, upstream, resolver):
    allowed = [f"http://{upstream.authority}", "http://silent.test"]
    site = start_proxy({"allow_outbound": allowed, "max_outbound": 2, "timeout": "none"})
    upstream.reply = b""
    with site.dial() as first, site.dial() as second:
        first.sendall(head("/", f"X-To: {upstream.authority}"))
        second.sendall(head("/", "X-To: silent.test"))
        wait_until(lambda: upstream.requests and resolver.asked)
        assert site.fetch(upstream.authority) == "connection-limit-reached"
        assert "`max_outbound`" in site.log()
    wait_until(lambda: not site.daemon.admin().ListCalls().calls)
    site.allow(timeout="500ms")
    assert site.fetch(upstream.authority) == 504
    upstream.reply = OK
    site.allow()
    assert site.fetch(upstream.authority) == 200


def test_a_call_has_64_requests_open(site, upstream):
    within, beyond = (
        invoke(site.vm, "status-of-last", upstream.authority, count, module="proxy") for count in (64, 65)
    )
    assert (within, ERRORS[beyond - 1000]) == (200, "connection-limit-reached")


def test_a_responses_head_has_64_kib(site, upstream):
    def status(size):
        upstream.reply = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nA: " + b"b" * size + b"\r\n\r\n"
        return invoke(site.vm, "status", upstream.authority, module="proxy")

    assert status((64 << 10) - 64) == 200
    for size in 64 << 10, 640 << 10:
        assert ERRORS[status(size) - 1000] == "HTTP-response-header-section-size"


def test_a_responses_trailers_have_16_kib(site, upstream):
    def passed_on(size):
        upstream.reply = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n"
        upstream.reply += (b"a: " + b"b" * 1021 + b"\r\n") * 15 + b"a: " + b"b" * (size - (15 << 10) - 3) + b"\r\n\r\n"
        return site.send(head("/", f"X-To: {upstream.authority}", "Connection: close")).endswith(b"b\r\n\r\n")

    assert [passed_on(size) for size in (16 << 10, (16 << 10) + 1)] == [True, False]


def test_a_call_by_grpc_can_make_requests(site, upstream):
    assert site.daemon.vmctl("-t", "acme", "exec", "proxy", "status", upstream.authority).stdout == b"200\n"
    denied = site.daemon.vmctl("-t", "acme", "exec", "proxy", "status", "api.test").stdout
    assert ERRORS[int(denied) - 1000] == "HTTP-request-denied"


@pytest.mark.parametrize("version", ["--http1.1", "--http2-prior-knowledge"])
@pytest.mark.parametrize("size", [32 << 20, pytest.param(1 << 30, marks=pytest.mark.heavy)])
def test_a_large_body_streams_through_a_handler_in_constant_memory(start_proxy, home, version, size):
    site = start_proxy({"timeout": "none"})
    site.request()
    processes = [site.daemon.process.pid, site.daemon.worker_pid("acme")]
    before = [status_kib(pid, "VmHWM") for pid in processes]
    with open(home / "zeros", "wb") as file:
        file.truncate(size)
    flags = ["--upload-file", home / "zeros", "--output", "/dev/null", "--write-out", "%{size_download}"]
    assert site.curl("/echo", version, *flags).stdout == b"%d" % size
    growth = [status_kib(pid, "VmHWM") - old for pid, old in zip(processes, before, strict=True)]
    print("growth of the daemon and the worker, in KiB:", growth)
    assert IS_SANITIZED or max(growth) < 16 << 10


@pytest.mark.parametrize("count", [200, pytest.param(5000, marks=pytest.mark.heavy)])
def test_many_requests_wait_on_a_slow_server_and_hold_nobody_up(start_proxy, count):
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    port = free_port()
    room = {"timeout": "none", "memory": "2GiB", "max_outbound": count, "queue": count}
    site = start_proxy({"allow_outbound": f"http://127.0.0.1:{port}", **room})
    neighbour = site.daemon.add_tenant("neighbour")

    def latency():
        times = []
        for _ in range(300):
            began = time.perf_counter()
            neighbour.call("add", 2, 3)
            times.append(time.perf_counter() - began)
        return round(statistics.median(times) * 1e6)

    async def run():
        held, all_arrived = [], asyncio.Event()

        async def hold(reader, writer):
            await reader.readuntil(b"\r\n\r\n")
            held.append(writer)
            if len(held) == count:
                all_arrived.set()

        async with await asyncio.start_server(hold, "127.0.0.1", port, backlog=count):
            alone = latency()
            clients = [await asyncio.open_connection("127.0.0.1", site.port) for _ in range(count)]
            for _, writer in clients:
                writer.write(head("/", f"X-To: 127.0.0.1:{port}", "Connection: close"))
            await asyncio.wait_for(all_arrived.wait(), 120)
            print(f"the neighbour's median, in microseconds: {alone} alone, {latency()} beside {count} waiting")
            pids = [site.daemon.process.pid, site.daemon.worker_pid("acme")]
            print("the daemon and the worker, in KiB:", [status_kib(pid, "VmRSS") for pid in pids])
            assert status_kib(pids[1], "Threads") < 20
            for writer in held:
                writer.write(OK)
            replies = [await asyncio.wait_for(reader.read(), 120) for reader, _ in clients]
            for writer in held + [writer for _, writer in clients]:
                writer.close()
            return replies

    assert sum(reply.startswith(b"HTTP/1.1 200 ") and reply.endswith(b"ok") for reply in asyncio.run(run())) == count
