"""/metrics, GetGcStats and WatchGc."""

import contextlib
import gzip
import http.client
import re
import shutil
import socket
import subprocess
import urllib.error

import pytest
from harness import ROOT, freeze, wait_until


def test_collector_figures_belong_to_the_tenant_that_ran(daemon):
    busy, quiet = daemon.add_tenant("busy"), daemon.add_tenant("quiet")
    busy.call("churn", 2_000_000)
    quiet.call("add", 1, 2)
    for name, vm in (("busy", busy), ("quiet", quiet)):
        stats = vm.GetGcStats()
        figures = [stats.collections["young"], stats.barrier_enqueued["post"], stats.queue_processed["dirty_card"]]
        assert all(figures) if vm is busy else not any(figures)
        assert figures[:2] == [
            daemon.metric("tenure_gc_collections_total", tenant=name, kind="young"),
            daemon.metric("tenure_barrier_enqueued_total", tenant=name, barrier="post"),
        ]
        assert daemon.metric("tenure_call_seconds_count", tenant=name) == stats.calls["ok"] == 1


def test_pauses_are_numbered_and_can_be_followed(vm):
    vm.Collect()
    wait_until(lambda: list(vm.WatchGc()))
    events = vm.WatchGc(follow=True)
    assert (first := next(events)).kind == "full"
    vm.Collect()
    assert (first.sequence, next(events).sequence) == (1, 2)
    events.cancel()


def test_figures_are_served_while_the_worker_stands_still(daemon, vm):
    vm.call("keep", 100)
    freeze(daemon.worker_pid("acme"))
    assert daemon.metric("tenure_allocated_bytes_total", tenant="acme") == vm.GetGcStats().allocated_bytes > 0


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_promtool_accepts_the_page(daemon):
    daemon.add_tenant("a.b-c_d", **{"gc.count_barriers": "true"}).call("churn", 1000)
    page = daemon.get("/metrics")
    assert "tenure_barrier_executions_total{" in page
    done = subprocess.run(["promtool", "check", "metrics"], input=page, capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (0, "")


def test_instances_of_both_kinds_are_counted(daemon, vm):
    vm.CreateInstance(name="durable", module="probe")
    vm.CreateInstance(name="volatile", module="probe", volatile=True)
    assert (daemon.metric("tenure_instances"), daemon.metric("tenure_stored_instances")) == (2, 1)
    assert daemon.restart().metric("tenure_instances") == 1


def test_the_manual_lists_every_series(daemon, vm):
    vm.call("next")
    served = re.findall(r"^# TYPE (\w+)", daemon.get("/metrics"), re.M)
    assert sorted(re.findall(r"^\| `(tenure_\w+)`", (ROOT / "docs/metrics.md").read_text(), re.M)) == sorted(served)


def test_only_metrics_and_health_are_served(daemon):
    assert daemon.get("/healthz") == "ok\n"
    with pytest.raises(urllib.error.HTTPError, match="404"):
        daemon.get("/")


@contextlib.contextmanager
def http_connection(daemon):
    with contextlib.closing(http.client.HTTPConnection(daemon.metrics_address, timeout=10)) as connection:
        yield connection


def start_request(connection, path, **headers):
    connection.request("GET", path, headers={name.replace("_", "-"): value for name, value in headers.items()})
    return connection.getresponse()


@contextlib.contextmanager
def crowd(daemon, greeting):
    """Connections that say this much and then neither write nor read."""
    host, port = daemon.metrics_address.split(":")
    with contextlib.ExitStack() as sockets:
        for _ in range(100):
            each = sockets.enter_context(socket.socket())
            each.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            each.connect((host, int(port)))
            with contextlib.suppress(ConnectionError):
                each.sendall(greeting)
        yield


@pytest.fixture
def large_daemon(start_daemon):
    """Its page is larger than what a socket buffers."""
    return start_daemon(tenants={f"t{number}": {} for number in range(1000)}, max_tenants=2000)


@pytest.mark.parametrize("greeting", [b"", b"GET /heal", b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n"])
def test_stalled_connections_keep_nobody_out(large_daemon, greeting):
    with crowd(large_daemon, greeting), http_connection(large_daemon) as connection:
        assert start_request(connection, "/healthz").read() == b"ok\n"
        assert b'{tenant="t999"}' in start_request(connection, "/metrics").read()


def test_idle_connections_cut_no_scrape_short(large_daemon):
    with http_connection(large_daemon) as connection:
        response = start_request(connection, "/metrics")
        with crowd(large_daemon, b""):
            assert large_daemon.get("/healthz") == "ok\n"
            assert len(response.read()) > 5_000_000


def test_the_page_is_compressed_for_those_who_accept_gzip(large_daemon):
    def tenants_series(page):
        return [line for line in page.splitlines() if b"tenant=" in line]

    with http_connection(large_daemon) as connection:
        plain = start_request(connection, "/metrics").read()
        for accepted in ("gzip", "br, GZip;q=0.5", "*"):
            response = start_request(connection, "/metrics", Accept_Encoding=accepted)
            packed = response.read()
            assert response.headers["Content-Encoding"] == "gzip" and len(packed) < len(plain) / 10
            assert tenants_series(gzip.decompress(packed)) == tenants_series(plain)
        for accepted in ("", "br", "gzip;q=0", "*, gzip ; q=0.0", "gzipped", ",,"):
            response = start_request(connection, "/metrics", Accept_Encoding=accepted)
            assert "Content-Encoding" not in response.headers and response.read().startswith(b"# HELP")
