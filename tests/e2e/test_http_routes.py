"""Which guest an HTTP request reaches, what CGI tells it, and how its failures show."""

import re
import signal
import subprocess

import pytest
from api import fails
from harness import BIN, HTTP, PROBE, WITH_SIGINT, built_guest, wait_until
from web import HOST, Site, head


@pytest.fixture
def site(start_daemon):
    return Site(start_daemon)


def assert_failure(site, response, status, *logged):
    assert re.fullmatch(rb"%d [A-Za-z ]+\ncall %d\n" % (status, response.call_id), response.body), response
    assert response.status == status
    for fragment in logged:
        wait_until(lambda fragment=fragment: fragment in site.log(response.call_id))


def test_the_longest_prefix_wins_by_whole_segments_of_the_normal_path(start_daemon):
    site = Site(start_daemon, {"routes": {"/api": "cgi", "/api/v2/": "cgi"}})
    for path, script, uri in [
        ("/api/env?a=/../%2f", "/api", "/api/env?a=/../%2f"),
        ("/api/v2/env", "/api/v2", "/api/v2/env"),
        ("/api/v22/env", "/api", "/api/v22/env"),
        ("//api/./x/%2e%2E/%762//env", "/api/v2", "/api/v2/env"),
        ("/../api/v2%2fx/env", "/api", "/api/v2%2Fx/env"),
    ]:
        variables = site.request(path).variables
        assert (variables["SCRIPT_NAME"], variables["REQUEST_URI"]) == (script, uri)
    for path in ["/", "/apix", "/api/../x", "/API"]:
        assert_failure(site, site.request(path), 404)
    assert_failure(site, site.request("/api", host="other.test"), 404)


def test_a_tenant_keeps_routes_of_its_own(site):
    daemon = site.daemon
    vm = daemon.add_tenant("shop", hosts="shop.test, *.shop.test")
    vm.Compile(name="cgi", source=built_guest("cgi").read_bytes())
    assert site.request("/a", host="shop.test").status == 404
    assert daemon.vmctl("-t", "shop", "route", "add", "/a/", "cgi").stdout == b"routed /a to cgi\n"
    vm.AddRoute(prefix="/b", module="probe")
    vm.AddRoute(prefix="/b", module="cgi")
    with fails("NOT_FOUND", '"missing"'):
        vm.AddRoute(prefix="/c", module="missing")
    for prefix in ["", "a", "/a?b", "/a/*", "/{instance}/a", "/" + "a" * 300]:
        with fails("INVALID_ARGUMENT", "invalid route prefix"):
            vm.AddRoute(prefix=prefix, module="cgi")
    with fails("FAILED_PRECONDITION", "configuration file"):
        site.vm.DeleteRoute(prefix="/")
    with fails("PERMISSION_DENIED"):
        daemon.vm("shop", daemon.admin().CreateToken(tenant="shop", calls_only=True).secret).ListRoutes()
    first = vm.ListRoutes(page_size=1)
    assert [page.routes[0].prefix for page in (first, vm.ListRoutes(page_token=first.next_page_token))] == ["/a", "/b"]

    daemon.vmctl("-t", "shop", "route", "delete", "/a")
    daemon.restart()
    site.port = int(daemon.admin().GetDaemon().http_addresses[0].rpartition(":")[2])
    assert re.findall(rb"^/\S* +\S+", daemon.vmctl("-t", "shop", "route", "list").stdout, re.M) == [b"/b      cgi"]
    assert [site.request(path, host="x.y.shop.test").status for path in ("/a", "/b")] == [404, 200]
    daemon.admin().DeleteTenant(name="shop")
    assert site.request("/b", host="shop.test").status == 404
    assert not daemon.add_tenant("shop").ListRoutes().routes


def test_a_host_has_one_tenant(site):
    daemon = site.daemon
    with fails("ALREADY_EXISTS", '"acme"', HOST):
        daemon.add_tenant("shop", hosts=HOST.upper())
    with fails("INVALID_ARGUMENT", "hosts: expected"):
        daemon.add_tenant("shop", hosts="http://shop.test")
    daemon.add_tenant("shop", hosts="shop.test")
    with fails("ALREADY_EXISTS", HOST):
        daemon.admin().UpdateTenant(name="shop", settings={"hosts": HOST})
    for tenants in [{"other": {"hosts": "shop.test"}}, {"one": {"hosts": "a.test"}, "two": {"hosts": "a.test"}}]:
        with fails("ALREADY_EXISTS", "cannot both have"):
            daemon.reload(tenants=tenants)
    with fails("INVALID_ARGUMENT", "a host has one tenant"):
        daemon.reload(defaults={"hosts": "a.test"})

    daemon.reload(defaults=None, tenants={"moved": site.tenant | {"routes": {"/new": "cgi"}}})
    assert [site.request(path).status for path in ("/", "/new")] == [404, 200]
    with fails("FAILED_PRECONDITION", "`http` needs a restart"):
        daemon.reload(http=None)


def test_a_route_reaches_only_an_instance_of_its_module_that_exists(start_daemon):
    modules = {"cgi": str(built_guest("cgi")), "probe": str(PROBE)}
    site = Site(
        start_daemon, {"modules": modules, "routes": {"/": "cgi", "/cart/{instance}": "cgi", "/cart/new": "cgi"}}
    )
    site.vm.CreateInstance(name="other", module="probe")
    assert_failure(site, site.request("/cart/missing/x"), 404, "missing")
    assert_failure(site, site.request("/cart/other"), 404, "not of the route's module")
    assert site.request("/cart/new/env").variables["SCRIPT_NAME"] == "/cart/new"
    assert site.request("/cart/{instance}/env").variables["SCRIPT_NAME"] == ""


def test_a_handler_answers_as_its_named_instance(start_daemon):
    site = Site(start_daemon, {"modules": {"proxy": str(built_guest("proxy"))}, "routes": {"/{instance}": "proxy"}})
    site.vm.CreateInstance(name="cart", module="proxy")
    assert [site.request("/cart/x", body).body for body in (b"one", b"two")] == [b"one", b"two"]
    assert site.vm.ListInstances().instances[0].calls == 2
    assert_failure(site, site.request("/other"), 404)


@pytest.mark.parametrize("volatile", [False, True])
@pytest.mark.parametrize(("when", "status"), [("before", 500), ("after", 200)])
def test_a_handler_that_exits_with_0_stops_its_instance(start_daemon, volatile, when, status):
    site = Site(start_daemon, {"modules": {"proxy": str(built_guest("proxy"))}, "routes": {"/{instance}": "proxy"}})
    site.vm.CreateInstance(name="cart", module="proxy", volatile=volatile)
    response = site.request("/cart", b"one", {"x-exit": when})
    assert (response.status, response.body == b"one") == (status, status == 200)
    assert site.request("/cart", b"two").status != 200
    vm = site.vm if volatile else site.daemon.restart(signal.SIGKILL).vm("acme")
    with fails("FAILED_PRECONDITION", "exit in handle: exited with code 0"):
        vm.call("status", instance="cart")


def test_a_command_gets_the_variables_of_cgi(start_daemon, home):
    (home / "acme.env").write_text("HTTP_X_KEY=secret\n")
    site = Site(start_daemon, {"env_file": "acme.env", "routes": {"/app": "cgi"}})
    lines = ["X-Key: forged", "Proxy: evil", "X_A: 0", "X-A: 1", "X-A: 2", "Content-Type: a/b", "Content-Length: 0"]
    data = site.send(head("/app/a%20b/env?q=%20", *lines, method="PUT", version="1.0"))
    variables = dict(line.split("=", 1) for line in data.partition(b"\r\n\r\n")[2].decode().splitlines())
    assert variables.pop("SERVER_SOFTWARE").startswith("tenure/")
    assert variables == {
        "GATEWAY_INTERFACE": "CGI/1.1",
        "SERVER_PROTOCOL": "HTTP/1.0",
        "SERVER_NAME": HOST,
        "SERVER_PORT": "80",
        "REMOTE_ADDR": "127.0.0.1",
        "REMOTE_HOST": "127.0.0.1",
        "REQUEST_METHOD": "PUT",
        "REQUEST_SCHEME": "http",
        "REQUEST_URI": "/app/a%20b/env?q=%20",
        "SCRIPT_NAME": "/app",
        "PATH_INFO": "/a b/env",
        "QUERY_STRING": "q=%20",
        "CONTENT_LENGTH": "0",
        "CONTENT_TYPE": "a/b",
        "HTTP_HOST": HOST,
        "HTTP_X_A": "1, 2",
        "HTTP_X_KEY": "secret",
        "HTTP_X_FORWARDED_FOR": "127.0.0.1",
    }


def test_a_body_of_unknown_length_is_measured_for_a_command(start_daemon):
    site = Site(start_daemon, {"max_message": "1MiB", "max_body": "2MiB"})
    assert site.request("/env", iter([bytes(300_000)] * 3)).variables["CONTENT_LENGTH"] == "900000"
    assert site.request("/count", iter([bytes(300_000)] * 3)).body == b"900000"
    assert_failure(site, site.request("/count", iter([bytes(300_000)] * 4)), 413, "`max_message`")
    site.daemon.reload(tenants={"acme": site.tenant | {"max_message": "4MiB"}})
    assert_failure(site, site.request("/count", iter([bytes(300_000)] * 8)), 413, "`max_body`")


def test_a_commands_header_becomes_the_response(site):
    response = site.request("/raw", b"Status: 418 Teapot\r\nSet-Cookie: a\nSet-Cookie: b\r\n\r\n\nbody")
    assert (response.status, response.headers.get_all("set-cookie"), response.body) == (418, ["a", "b"], b"\nbody")
    assert site.request("/raw", b"Location: https://example.com/\n\n").status == 302
    assert site.daemon.metric("tenure_http_requests_total", tenant="acme", status="4xx") == 1
    assert site.daemon.metric("tenure_http_requests_total", tenant="acme", status="302") == 1
    for output, logged in [
        (b"", "there was no output"),
        (b"Hello, world\n", "Name: value"),
        (b"A: b\n", "no empty line"),
        (b"\n", "empty"),
        (b"A: b\rSet-Cookie: c\n\n", "Name: value"),
        (b"Status: 101\n\n", "from 200 to 999"),
        (b"A: " + b"b" * 40000 + b"\n\n", "32 KiB"),
        (b"Content-Length: x\n\n", "HTTP-protocol-error"),
        (b"Content-Length: 0\n\nHTTP/1.1 200 OK\r\n\r\n", "not as long as content-length"),
    ]:
        assert_failure(site, site.request("/raw", output), 500, logged)


def test_a_failure_shows_only_its_status_and_its_id(start_daemon):
    modules = {"cgi": str(built_guest("cgi")), "reactor": str(built_guest("payment"))}
    routes = {"/": "cgi", "/reactor": "reactor", "/later": "later"}
    site = Site(start_daemon, {"modules": modules, "routes": routes, "timeout": "2s"})
    assert site.log(site.request("/log").call_id) == "stderr: a line for the log\n"
    assert_failure(site, site.request("/rawtrap", b""), 500, "trap: ", "\n  at ")
    assert_failure(site, site.request("/rawexit", b""), 500, "exit: ")
    assert_failure(site, site.request("/reactor"), 500, "cannot answer HTTP")
    assert_failure(site, site.request("/later"), 404, 'no module "later"')
    assert_failure(site, site.request("/sleep?60000"), 504, "`timeout`")
    site.daemon.admin().SuspendTenant(name="acme")
    assert_failure(site, site.request("/"), 503, "suspended")


def test_max_rate_counts_calls_by_any_way_in(start_daemon):
    site = Site(start_daemon, {"max_rate": 1})

    def is_refused_after_a_call():
        site.vm.Execute(module="cgi", future=True).exception()
        response = site.request()
        return response.status == 429 and response

    assert_failure(site, wait_until(is_refused_after_a_call), 429, "`max_rate` of 1 a second")
    wait_until(lambda: site.request().status == 200)
    error = wait_until(lambda: site.vm.Execute(module="cgi", future=True).exception())
    assert error.code().name == "RESOURCE_EXHAUSTED" and "`max_rate`" in error.details()


def test_a_full_queue_gives_429(start_daemon):
    modules = {"proxy": str(built_guest("proxy"))}
    site = Site(start_daemon, {"modules": modules, "routes": {"/{instance}": "proxy"}, "queue": 0, "timeout": "none"})
    site.vm.CreateInstance(name="cart", module="proxy")
    with site.dial() as client:
        client.sendall(head("/cart", "Content-Length: 1", method="POST"))
        wait_until(site.daemon.running_calls)
        assert_failure(site, site.request("/cart"), 429, "`queue`")


def test_a_call_by_grpc_has_its_id_in_its_reply_and_its_log(site):
    reply = site.vm.Execute(module="cgi", env={"PATH_INFO": "/log", "QUERY_STRING": ""})
    assert site.log(reply.call_id) == "stderr: a line for the log\n"
    with fails("ABORTED") as failure:
        site.vm.Execute(module="cgi", env={"PATH_INFO": "/rawtrap", "QUERY_STRING": ""})
    assert site.log(failure.fault.call_id).startswith("trap: ")
    assert b"  trap  call %d  cgi _start: " % failure.fault.call_id in site.daemon.vmctl("-t", "acme", "logs").stdout


def serve(module, *flags):
    command = [*WITH_SIGINT, BIN / "vmctl", "serve", module, "--listen", "127.0.0.1:0", *flags]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    return server, server.stderr.readline().split()[-1]


def test_serve_needs_no_set_up():
    server, url = serve(built_guest("cgi"))
    try:
        assert HTTP.open(url + "/log", timeout=30).read() == b"hello\n"
        assert server.stdout.readline().endswith("  cgi: a line for the log\n")
        taken = subprocess.run([BIN / "vmctl", "serve", PROBE, "--listen", url[7:]], capture_output=True, timeout=30)
        assert taken.returncode == 1 and b"Address already in use" in taken.stderr
    finally:
        server.send_signal(signal.SIGINT)
        server.communicate(timeout=30)
    with pytest.raises(OSError, match="refused"):
        HTTP.open(url, timeout=30)
