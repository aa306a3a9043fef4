"""Components' handlers, in wasi:http 0.2 and 0.3."""

import http.client
import random

import pytest
from components import world_guest
from harness import wait_until
from web import Site, head

BOTH = pytest.mark.parametrize("version", ["v2", "v3"])


def serve(start_daemon, version, **tenant):
    routes = {"/": version, "/named/{instance}": version}
    return Site(start_daemon, {"modules": {version: str(world_guest(version))}, "routes": routes, **tenant})


@pytest.fixture
def site(start_daemon):
    return serve(start_daemon, "v2")


def is_cut_off(site, path):
    """A failure that comes before anything was sent can still be a status."""
    try:
        return site.request(path).status >= 500
    except (http.client.IncompleteRead, ConnectionError):
        return True


@BOTH
def test_bodies_fields_and_trailers_pass_both_ways(start_daemon, version):
    site = serve(start_daemon, version)
    for size in (0, 1, 200_000):
        body = random.Random(size).randbytes(size)
        response = site.request("/echo", body, {"X-Colour": "green"})
        assert (response.status, response.headers["x-colour"], response.body) == (201, "green", body)
    request = head("/echo", "Transfer-Encoding: chunked", "TE: trailers", "Connection: close", method="POST")
    assert site.send(request + b"2\r\nhi\r\n0\r\nDigest: 42\r\n\r\n").endswith(b"hi\r\n0\r\ndigest: 42\r\n\r\n")


def test_a_body_larger_than_memory_streams_through(start_daemon):
    site = serve(start_daemon, "v3", memory="16MiB")
    body = random.Random(1).randbytes(1 << 20) * 40
    assert site.curl("/echo", "--upload-file", "-", stdin=body).stdout == body


@BOTH
def test_an_error_in_place_of_a_response_reaches_only_the_log(start_daemon, version):
    site = serve(start_daemon, version)
    response = site.request("/error")
    assert response.status == 500 and b"tea" not in response.body
    wait_until(lambda: "internal-error: out of tea" in site.log(response.call_id))


@BOTH
def test_an_unfinished_body_is_cut_off(start_daemon, version):
    assert is_cut_off(serve(start_daemon, version), "/cut")


def test_a_body_must_be_as_long_as_it_says_unless_it_is_left_out(site):
    assert is_cut_off(site, "/short") and is_cut_off(site, "/long")
    response = site.request("/short", method="HEAD")
    assert (response.status, response.headers["content-length"]) == (200, "5")


def test_a_body_may_come_before_its_head_or_not_at_all(site):
    assert site.request("/early").body == bytes(3_000_000)
    response = site.request("/bodiless")
    assert (response.status, response.body) == (200, b"")


def test_fields_are_checked_and_trimmed(site):
    response = site.request("/fields")
    assert (response.body, response.headers["padded"]) == (b"012-", "value")


@pytest.mark.parametrize("path, reason", [("/silent", "without a response"), ("/flood", "limit of 64 KiB")])
def test_a_handler_that_gives_no_response_fails(site, path, reason):
    response = site.request(path)
    assert response.status == 500
    wait_until(lambda: reason in site.log(response.call_id))


def test_each_request_has_a_fresh_instance(site):
    assert [site.request().body for _ in range(3)] == [b"1"] * 3


def test_a_durable_instance_rolls_a_trap_back_and_outlasts_a_restart(site):
    assert site.request("/named/cart").status == 404
    site.vm.CreateInstance(name="cart", module="v2")
    assert [site.request("/named/cart").body for _ in range(2)] == [b"1", b"2"]
    assert site.request("/named/cart/!").status == 500
    assert site.request("/named/cart").body == b"3"
    site.daemon.restart()
    site.port = int(site.daemon.admin().GetDaemon().http_addresses[0].rpartition(":")[2])
    assert site.request("/named/cart").body == b"4"


def test_a_durable_instance_keeps_nothing_of_a_request_that_is_cut_off(site):
    site.vm.CreateInstance(name="cart", module="v2")
    with site.dial() as client:
        client.sendall(head("/named/cart/*", "Content-Length: 10", method="POST") + b"half")
        wait_until(lambda: site.daemon.running_calls("acme"))
    assert site.request("/named/cart").body == b"1"


def test_a_trap_stops_a_volatile_instance(site):
    site.vm.CreateInstance(name="cart", module="v2", volatile=True)
    assert [site.request("/named/cart").body for _ in range(2)] == [b"1", b"2"]
    assert site.request("/named/cart/!").status == 500
    response = site.request("/named/cart")
    assert response.status >= 500
    wait_until(lambda: "was stopped (trap in handle" in site.log(response.call_id))


@pytest.mark.parametrize("volatile", [False, True])
def test_a_request_is_closed_when_its_call_ends(site, volatile):
    site.vm.CreateInstance(name="cart", module="v2", volatile=volatile)
    assert [site.request("/named/cart/~", b"unread").body for _ in range(3)] == [b"-", b"E", b"E"]


@BOTH
def test_an_outbound_request_is_denied_by_default(start_daemon, version):
    site = serve(start_daemon, version)
    response = site.request("/fetch", b"", {"To": f"127.0.0.1:{site.port}"})
    assert response.status >= 500
    wait_until(lambda: "HTTP-request-denied" in site.log(response.call_id))


@BOTH
def test_an_outbound_request_streams_both_ways(start_daemon, version):
    upstream = serve(start_daemon, "v3", hosts=["127.0.0.1"])
    authority = f"127.0.0.1:{upstream.port}"
    site = serve(start_daemon, version, allow_outbound=[f"http://{authority}"])
    # In 0.2 the guest sends the whole request before it reads, so that must fit the buffers on the way.
    body = random.Random(2).randbytes(100_000 if version == "v2" else 5_000_000)
    assert site.curl("/fetch", "--header", f"To: {authority}", "--data-binary", "@-", stdin=body).stdout == body
    upstream.daemon.stop()
    response = site.request("/fetch", b"", {"To": authority})
    assert response.status >= 500
    wait_until(lambda: "connection-refused" in site.log(response.call_id))
    # The body is larger than the window, so writing it fails too, which must not hide the reason.
    site.curl("/fetch", "--header", f"To: {authority}", "--data-binary", "@-", stdin=bytes(1 << 20))
    wait_until(lambda: site.log().count("answered with the error connection-refused") == 2)
