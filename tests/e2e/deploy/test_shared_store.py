"""Daemons on one PostgreSQL database: what they share, and what they do while it is away."""

import contextlib
import functools
import os
import re
import signal
import subprocess
import time
import urllib.error
from concurrent.futures import ThreadPoolExecutor

import pytest
from api import fails
from harness import BIN, PROBE, Daemon, built_guest, freeze, make_certificate, wait_until
from members import COUNTER, Web, a_second_later, module, outcome
from postgres import Postgres
from web import head, read_to_end


@pytest.fixture
def pair(members):
    """Both have loaded the tenant `acme`, which has the modules `probe` and `counter`."""
    a, b = members.start(), members.start()
    a.add_tenant("acme").Compile(name="counter", source=COUNTER)
    assert [each.vm("acme").number("add", 1, 2) for each in (a, b)] == [3, 3]
    return a, b


def refusal_to_start(home, **keys):
    config = Daemon(home, **{"state_dir": None, **keys}).config
    done = subprocess.run([BIN / "tenured", "--config", config], capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    return done.stderr


def together(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(outcome, calls))


def loaded_tenants(daemon):
    return daemon.metric("tenure_daemon_tenants")


# ---- Starting


def test_daemons_that_start_together_migrate_once(postgres, home):
    url = postgres.url(postgres.new_schema())
    daemons = []
    for name in "abcd":
        (home / name).mkdir()
        daemons.append(Daemon(home / name, state_dir=None, store=url))
    try:
        together(*(daemon.start for daemon in daemons))
        wait_until(lambda: len(daemons[0].admin().GetDaemon().others) == 3)
        assert daemons.pop().stop() == 0
        status = daemons[0].vmctl("status").stdout.decode()
        assert (
            f"store {url}\n" in status and status.count("also on ") == 2 and f"pid {daemons[1].process.pid}," in status
        )
    finally:
        assert not any([daemon.stop() for daemon in daemons])
    assert sum(log.read_text().count("migrating the store's") for log in home.glob("*/tenured.log")) == 1


def test_a_newer_schema_is_refused(members, home):
    daemon = members.start()
    members.sql("UPDATE schema_versions SET version = 99 WHERE name = 'store'")
    (home / "late").mkdir()
    assert "schema version 99" in refusal_to_start(home / "late", store=daemon.keys["store"])


def test_a_running_daemon_leaves_a_newer_schema_alone(pair, members):
    a, _ = pair
    vm = a.vm("acme")
    assert vm.number("next", module="counter", instance="i") == 1
    members.sql("UPDATE schema_versions SET version = version + 1 WHERE name = 'fleet'")
    needy = [lambda: vm.call("next", instance="i"), lambda: vm.PutValue(key="k"), lambda: vm.SetVariable(name="KEY")]
    for call in needy:
        with fails("UNAVAILABLE", "schema"):
            call()
    assert vm.number("add", 1, 2) == 3 and a.admin().GetDaemon().store_is_away


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"store": "postgresql://me:hunter2@127.0.0.1:1/db"}, "may hold no password"),
        ({"store": "postgresql://127.0.0.1:1/db?user=me&password=hunter2"}, "may hold no password"),
        ({"store": "postgresql://127.0.0.1:1/db?pass%77ord=hunter2"}, "may hold no password"),
        ({"store": "host=127.0.0.1 port=1 password=hunter2"}, "must be a URL"),
        ({"store": "postgresql://127.0.0.1:1/db", "state_dir": "state"}, "only one"),
        ({"store_password_file": "password"}, "goes with `store`"),
    ],
)
def test_a_wrong_store_is_refused_without_being_shown(home, keys, problem):
    message = refusal_to_start(home, **keys)
    assert problem in message and "hunter2" not in message


def test_tls_is_verified_and_the_password_is_never_shown(home, start_daemon):
    server = Postgres(ssl="on", fsync="off")
    make_certificate(server.data, "server")
    (server.data / "server.key").chmod(0o600)
    server.give(server.data / "server.key")
    make_certificate(home, "other")
    with server:
        server.sql("CREATE USER app PASSWORD 'hunter2 :@/'; CREATE DATABASE app OWNER app")
        url = f"postgresql://app@127.0.0.1:{server.port}/app?sslrootcert="
        keys = {"store": f"{url}{server.data}/server.crt", "store_password_file": "password"}
        assert "cannot open" in refusal_to_start(home, **keys)
        (home / "password").write_text("hunter2 is wrong\n")
        message = refusal_to_start(home, **keys)
        assert "password authentication failed" in message and "hunter2" not in message
        (home / "password").write_text("hunter2 :@/\n")
        assert "certificate verify failed" in refusal_to_start(home, **{**keys, "store": f"{url}{home}/other.crt"})
        daemon = start_daemon(state_dir=None, **keys)
        assert daemon.add_tenant("acme").number("add", 1, 2) == 3
        assert (
            server.sql("SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE usename = 'app'")
            == "t"
        )
        assert "hunter2" not in daemon.vmctl("status").stdout.decode() + daemon.log()


def test_a_tenant_is_loaded_when_it_is_first_used(members):
    a = members.start()
    a.add_tenant("acme")
    token = a.admin().CreateToken(tenant="acme").secret
    members.sql("INSERT INTO tenants SELECT 't' || n, 0 FROM generate_series(1, 3000) n")
    b = members.start()
    assert b.admin().GetDaemon().tenants == 3002
    assert outcome(b.vm("t1", "no-such-token").ListModules) == "UNAUTHENTICATED"
    assert outcome(b.vm("t2", token).ListModules) == "PERMISSION_DENIED"
    assert outcome(b.vm("nobody").ListModules) == "NOT_FOUND"
    assert (loaded_tenants(a), loaded_tenants(b)) == (2, 1)
    data = os.urandom(600_000)
    assert members.start().vm(token=token).call("echo", stdin=data).stdout == data
    assert b.vm(token=token).number("add", 1, 2) == 3
    assert loaded_tenants(b) == 2
    assert [each.name for each in b.admin().ListTenants(page_size=3).tenants] == ["acme", "default", "t1"]


# ---- Changes


def test_changes_hold_everywhere_within_a_second(pair):
    a, b = pair
    one, other = a.vm("acme"), b.vm("acme")
    token = a.admin().CreateToken(tenant="acme")
    sleeping = b.vm(token=token.secret).call("sleep", 9000, future=True)
    wait_until(b.running_calls)
    one.Compile(name="m", source=module(1))
    one.SetVariable(name="KEY", value="one")
    a.admin().UpdateTenant(name="acme", settings={"max_message": "64KiB"})
    a.admin().RevokeToken(id=token.token.id)
    a_second_later()
    assert outcome(b.vm(token=token.secret).call, "next") == outcome(sleeping.result) == "UNAUTHENTICATED"
    assert other.number("get", module="m") == 1
    assert other.call("environment").stdout == b"KEY=one\0"
    assert outcome(other.call, "echo", stdin=bytes(100_000)) == "RESOURCE_EXHAUSTED"
    one.Compile(name="m", source=module(2))
    one.DeleteModule(name="counter")
    one.UnsetVariable(name="KEY")
    a_second_later()
    assert other.number("get", module="m") == 2
    assert outcome(other.call, "get", module="counter") == "NOT_FOUND"
    assert other.call("environment").stdout == b""
    a.admin().SuspendTenant(name="acme")
    a_second_later()
    assert outcome(other.call, "next") == "FAILED_PRECONDITION"


def test_a_change_builds_on_what_another_daemon_has_just_done(pair):
    a, b = pair
    a.admin().SuspendTenant(name="acme")
    b.admin().UpdateTenant(name="acme", settings={"threads": "3"})
    tenant = a.admin().UpdateTenant(name="acme", settings={"memory": "32MiB"})
    assert (tenant.state, tenant.settings["threads"]) == ("suspended", "3")
    b.admin().RevokeToken(id=a.admin().CreateToken(tenant="acme").token.id)
    assert not a.admin().ListTokens().tokens
    creations = [lambda each=each: each.admin().CreateTenant(name="twin") for each in pair]
    assert together(*creations).count("ALREADY_EXISTS") == 1


def test_limits_on_what_is_stored_hold_across_the_fleet(members):
    daemons = [members.start(max_tenants=4) for _ in range(3)]
    daemons[0].add_tenant("acme", max_modules=3, max_instances=2, max_state="1MiB")

    def successes(attempt):
        results = together(*(lambda n=n: attempt(daemons[n % 3], f"n{n}") for n in range(9)))
        return 9 - results.count("RESOURCE_EXHAUSTED")

    assert successes(lambda each, name: each.admin().CreateTenant(name=name)) == 2
    assert successes(lambda each, name: each.vm("acme").Compile(name=name, source=module(1))) == 2
    assert successes(lambda each, name: each.vm("acme").CreateInstance(name=name, module="probe")) == 2
    assert successes(lambda each, name: each.vm("acme").PutValue(key=name, value=bytes(400_000))) == 2
    assert {each.tenant("acme").instances for each in daemons} == {2}


def test_a_tenant_that_is_made_again_gets_nothing_of_the_first(pair):
    a, b = pair
    old = b.vm(token=a.admin().CreateToken(tenant="acme").secret)
    old.PutValue(key="k", value=b"old")
    worker = b.worker_pid("acme")
    b.link.cut()
    a.admin().DeleteTenant(name="acme")
    a.add_tenant("acme").PutValue(key="k", value=b"new")
    b.link.mend()
    assert outcome(old.GetValue, key="k") in ("NOT_FOUND", "UNAUTHENTICATED")
    assert outcome(old.PutValue, key="k", value=b"old") in ("NOT_FOUND", "UNAUTHENTICATED")
    wait_until(lambda: b.tenant("acme").worker_pid != worker)
    assert b.vm("acme").GetValue(key="k").value == b"new"
    assert [each.name for each in b.vm("acme").ListModules().modules] == ["probe"]


def test_a_host_finds_its_tenant_whatever_is_loaded(members):
    a, b = members.start(), members.start()
    for name, hosts in [("wide", "*.shop.test"), ("narrow", "X.Shop.Test.")]:
        a.admin().CreateTenant(name=name, settings={"hosts": hosts})
        a.vm(name).Compile(name="cgi", source=built_guest("cgi").read_bytes())
        a.vm(name).SetVariable(name="WHO", value=name)
        a.vm(name).AddRoute(prefix="/", module="cgi")
    with fails("ALREADY_EXISTS", "narrow"):
        members.start().admin().CreateTenant(name="third", settings={"hosts": "x.shop.test"})
    web, data = Web(b), os.urandom(700_000)
    assert web.request("/echo", data, host="y.shop.test").body == data
    assert [web.request("/env", host=f"{each}.shop.test").variables["WHO"] for each in "xy"] == ["narrow", "wide"]
    assert web.request("/env", host="shop.test").status == 404
    a.admin().UpdateTenant(name="narrow", settings={"hosts": "shop.test"})
    a_second_later()
    assert [web.request("/env", host=host).variables["WHO"] for host in ("x.shop.test", "shop.test")] == [
        "wide",
        "narrow",
    ]


def test_declared_only_still_shares_instances_buckets_variables_and_routes(members):
    a, b = (members.start(declared_only=True, tenants={"acme": {"modules": {"probe": str(PROBE)}}}) for _ in "ab")
    with fails("FAILED_PRECONDITION", "declared_only"):
        a.vm("acme").Compile(name="m", source=module(1))
    assert [each.vm("acme").number("next", module="probe", instance="i") for each in (a, b, a)] == [1, 2, 3]
    a.vm("acme").PutValue(key="k", value=b"v")
    a.vm("acme").SetVariable(name="KEY", value="v")
    b.vm("acme").AddRoute(prefix="/", module="probe")
    assert b.vm("acme").GetValue(key="k").value == b"v" and b.vm("acme").call("environment").stdout == b"KEY=v\0"
    assert "lasts only" not in a.log() and "last only" not in a.log()


# ---- Instances


def test_an_instance_moves_to_whichever_daemon_gets_its_call(pair):
    a, b = (each.vm("acme") for each in pair)
    a.CreateInstance(name="i", module="counter")
    assert [each.number("next", instance="i") for each in (a, b, b, a, b)] == [1, 2, 3, 4, 5]
    assert [each.number("get", instance="i") for each in (a, b)] == [5, 5]
    assert [each.number("next", instance="i", idempotency_key="k") for each in (a, b)] == [6, 6]
    b.DeleteInstance(name="i")
    assert outcome(a.call, "get", instance="i") == "NOT_FOUND"
    assert a.number("next", module="counter", instance="i") == 1
    b.DeleteInstance(name="i")
    b.CreateInstance(name="i", module="counter")
    assert a.number("get", instance="i") == 0


def test_a_daemon_without_a_worker_lists_the_instances_that_another_made(members):
    a, b = members.start(), members.start()
    vm = a.add_tenant("acme")
    a_second_later()
    assert not b.tenant("acme").worker_pid
    vm.CreateInstance(name="i", module="probe")
    assert [each.name for each in b.vm("acme").ListInstances().instances] == ["i"]


def test_calls_through_any_daemon_keep_an_instance_from_expiring(pair):
    a, b = (each.vm("acme") for each in pair)
    pair[0].admin().UpdateTenant(name="acme", settings={"timeout": "500ms"})
    for name, timeout in [("used", 2000), ("idle", 500), ("kept", 0)]:
        a.CreateInstance(name=name, module="counter", idle_timeout_ms=timeout)
    until = time.monotonic() + 6
    while time.monotonic() < until:
        assert b.number("get", instance="used") == 0
        time.sleep(0.05)
    wait_until(lambda: [each.name for each in a.ListInstances().instances] == ["kept"])
    assert outcome(b.call, "get", instance="used") == "NOT_FOUND" and pair[1].tenant("acme").instances == 1


def test_instances_expire_without_their_tenant_being_loaded(members):
    """Only for the time in which calls could have reached them."""
    first = members.start()
    for tenant in "acme", "resumed":
        vm = first.add_tenant(tenant)
        for name, hours in ("idle", 1), ("patient", 3), ("older-than-outage", 5), ("lasting", 2**40):
            vm.CreateInstance(name=name, module="probe", idle_timeout_ms=hours * 3_600_000)
    members.sql("UPDATE tenants SET standing_since = now() - interval '1 day'")
    first.admin().SuspendTenant(name="resumed")
    first.admin().ResumeTenant(name="resumed")
    assert first.stop() == 0
    members.sql(
        "UPDATE instances SET used = now() - interval '2 hours';"
        "UPDATE instances SET used = now() - interval '6 hours' WHERE name = 'older-than-outage';"
        "UPDATE instances SET used = now() - interval '7 hours' WHERE name = 'idle';"
        "UPDATE uptime SET since = now() - interval '4 hours', seen = now() + interval '1 hour', searched = '-infinity'"
    )
    second = members.start()
    wait_until(lambda: members.sql("SELECT count(*) FROM instances").strip() == "7")
    assert loaded_tenants(second) == 2  # With `default`.
    assert "idle" not in [each.name for each in second.vm("acme").ListInstances().instances]


def test_an_outage_of_the_whole_fleet_does_not_count_as_idle_time(members):
    first = members.start()
    vm = first.add_tenant("acme", timeout="2s")
    vm.CreateInstance(name="patient", module="probe", idle_timeout_ms=3_600_000)
    assert first.stop() == 0
    members.sql(
        "UPDATE instances SET used = now() - interval '2 hours';"
        "UPDATE tenants SET standing_since = now() - interval '1 day';"
        "UPDATE uptime SET since = now() - interval '1 day', seen = now() - interval '2 hours', searched = '-infinity'"
    )
    vm = members.start().vm("acme")
    vm.CreateInstance(name="brief", module="probe", idle_timeout_ms=1)
    assert wait_until(lambda: len(found := vm.ListInstances().instances) == 1 and found)[0].name == "patient"


def test_tenants_that_were_called_longest_ago_are_unloaded(members):
    first, second = members.start(), members.start()
    for name, host in ("exact", "a.example.com"), ("wild", "*.example.com"):
        first.add_tenant(name, hosts=host)
    members.sql("INSERT INTO tenants (name, origin) SELECT 't' || n, 0 FROM generate_series(1, 1100) n")
    assert Web(second).request("/", host="a.example.com").status == 404
    for number in range(1, 1101):
        second.vm(f"t{number}").ListModules()
    second.vm("wild").ListModules()
    wait_until(lambda: loaded_tenants(second) == 1001)
    kept = second.get("/metrics")
    assert 'tenant="t1100"' in kept and 'tenant="exact"' not in kept
    Web(second).request("/", host="a.example.com")
    assert 'tenant="exact"' in second.get("/metrics")


def test_a_page_of_tenants_loads_only_that_page(members):
    daemon = members.start()
    members.sql("INSERT INTO tenants (name, origin) SELECT 't' || n, 0 FROM generate_series(100, 199) n")
    pages = [daemon.admin().ListTenants(page_size=10)]
    assert loaded_tenants(daemon) == 11
    while pages[-1].next_page_token:
        pages.append(daemon.admin().ListTenants(page_size=10, page_token=pages[-1].next_page_token))
    assert [each.name for page in pages for each in page.tenants] == ["default", *(f"t{n}" for n in range(100, 200))]


def test_unloading_leaves_no_gap_in_a_list_that_is_being_made(members):
    """Unloading is due every five seconds, as a survey begins. Here one begins whenever a list does."""
    daemon = members.start()
    members.sql("INSERT INTO tenants (name, origin) SELECT 't' || n, 0 FROM generate_series(1, 5000) n")
    until = time.monotonic() + 6

    def repeat(ask):
        answers = set()
        while time.monotonic() < until:
            answers.add(ask())
        return answers

    lists = functools.partial(repeat, lambda: len(daemon.admin().ListTenants().tenants))
    surveys = functools.partial(repeat, lambda: daemon.admin().GetDaemon().pid)
    assert together(lists, lists, surveys, surveys)[:2] == [{5001}] * 2


def test_a_frozen_daemon_cannot_commit_over_another(pair):
    """Its second commit has the sequence number that the store expects, so only the epoch stops it."""
    a, b = pair
    a.vm("acme").CreateInstance(name="i", module="probe")
    calls = [a.vm("acme").call("sleep", 300, instance="i", future=True)]
    wait_until(a.running_calls)
    calls += [a.vm("acme").call("sleep", 300, instance="i", future=True) for _ in range(3)]
    wait_until(lambda: calls[0].done())
    wait_until(a.running_calls)
    freeze(a.process.pid)
    try:
        own = b.vm("acme").number("next", instance="i")
        a_second_later()
    finally:
        a.process.send_signal(signal.SIGCONT)
    results = [outcome(call.result) for call in calls]
    counts = [own, *(each.results[0].i32 for each in results if each != "UNAVAILABLE")]
    assert sorted(counts) == list(range(1, len(counts) + 1))
    assert b.vm("acme").number("next", instance="i") == len(counts) + 1


def test_the_lock_of_a_frozen_daemon_runs_out_and_holds_up_no_other_tenant(pair):
    a, b = pair
    other = b.add_tenant("other")
    a.link.hold_commit(b"INSERT INTO entries")
    stuck = a.vm("acme").PutValue(key="k", value=b"a", future=True)
    wait_until(lambda: not a.link.flowing.is_set())
    freeze(a.process.pid)
    try:
        waiting = b.vm("acme").PutValue(key="k", value=b"b", future=True)
        for _ in range(3):
            other.PutValue(key="k")
        assert not waiting.done()
        waiting.result()
    finally:
        a.process.send_signal(signal.SIGCONT)
        a.link.mend()
    assert outcome(stuck.result) == "INTERNAL"
    assert a.vm("acme").GetValue(key="k").value == b"b"


@pytest.mark.parametrize("arrives", [True, False])
def test_a_commit_whose_answer_is_lost_is_not_called_safe_to_retry(pair, arrives):
    a, b = pair
    vm = a.vm("acme")
    vm.CreateInstance(name="i", module="counter")
    a.link.lose_commit(b"UPDATE instances SET stopped", arrives=arrives)
    a.link.cut()  # So that statements are prepared again, and the link sees their text.
    a.link.mend()
    with fails("INTERNAL", "may or may not have been stored") as failure:
        vm.call("next", instance="i", idempotency_key="k")
    assert "not stored" not in failure.error.details()
    assert vm.number("get", instance="i") == arrives
    assert b.vm("acme").number("next", instance="i", idempotency_key="k") == 1

    a.link.lose_commit(b"INSERT INTO entries", arrives=arrives)
    with fails("INTERNAL", "may or may not"):
        vm.PutValue(key="k", value=b"v")
    assert len(vm.ListKeys().keys) == arrives

    a.link.lose_commit(b"INSERT INTO module_parts", arrives=arrives)
    with fails("INTERNAL", "may or may not"):
        vm.Compile(name="m", source=module(1))
    a_second_later()
    assert outcome(vm.number, "get", module="m") == (1 if arrives else "NOT_FOUND")


# ---- While the database is away


def is_healthy(daemon):
    with contextlib.suppress(urllib.error.HTTPError):
        return daemon.get("/healthz")


@pytest.mark.parametrize("how", ["cut", "stall"])
def test_calls_without_state_go_on_and_the_daemon_catches_up(pair, how):
    a, b = pair
    token = a.admin().CreateToken(tenant="acme")
    a.add_tenant("cold")
    vm = b.vm(token=token.secret)
    assert vm.number("next", module="counter", instance="i") == 1
    getattr(b.link, how)()
    a.admin().RevokeToken(id=token.token.id)
    a.vm("acme").Compile(name="m", source=module(1))
    assert a.vm("acme").number("next", instance="i") == 2
    a_second_later()
    assert vm.number("add", 1, 2) == 3
    needy = [b.vm("cold").ListModules, b.vm(token="new-token").ListModules, b.admin().ListTenants]
    if how == "cut":
        needy += [lambda: vm.call("get", instance="i"), lambda: vm.GetValue(key="k"), lambda: vm.PutValue(key="k")]
        needy += [lambda: vm.Compile(name="n", source=module(1)), lambda: b.admin().CreateTenant(name="new")]
    assert set(together(*needy)) == {"UNAVAILABLE"}
    assert b", away" in b.vmctl("status").stdout and is_healthy(b)
    b.link.mend()
    wait_until(lambda: "is back" in b.log())
    assert outcome(vm.call, "next") == "UNAUTHENTICATED"
    assert (b.vm("acme").number("get", module="m"), b.vm("acme").number("get", instance="i")) == (1, 2)


def test_doctor_notices_an_upgrade_that_is_half_done(members):
    a, _ = members.start(), members.start()
    wait_until(lambda: b"ok       fleet: 2 daemons" in a.vmctl("doctor").stdout)
    members.sql("UPDATE daemons SET version = '0.0.1'")
    wait_until(lambda: re.search(rb"warning  fleet: .* runs version 0.0.1", a.vmctl("doctor").stdout))


def test_after_the_grace_nothing_is_served(members):
    site = {
        "hosts": ["acme.test"],
        "modules": {"cgi": str(built_guest("cgi")), "probe": str(PROBE)},
        "routes": {"/": "cgi"},
    }
    daemon = members.start(store_grace="2s", tenants={"acme": site})
    web, vm = Web(daemon), daemon.vm(token=daemon.admin().CreateToken(tenant="acme").secret)
    assert web.request("/env").status == 200
    sleeping = vm.call("sleep", 9000, future=True)
    wait_until(daemon.running_calls)
    daemon.link.cut()
    with fails("INTERNAL", "store_grace"):
        sleeping.result()
    with fails("UNAVAILABLE", "store_grace"):
        vm.call("next")
    assert web.request("/env").status == 503 and not is_healthy(daemon)
    assert daemon.admin().GetDaemon().store_is_away and daemon.metric("tenure_daemon_store_away") == 1
    assert b"failed   store: postgresql:" in daemon.vmctl("doctor", check=False).stdout
    assert "127.0.0.1" not in daemon.vmctl("tenant", "list", check=False).stderr.decode()
    daemon.link.mend()
    wait_until(lambda: is_healthy(daemon))
    assert (vm.number("next"), web.request("/env").status) == (1, 200)


def test_a_commit_that_outlasts_the_grace_is_not_called_safe_to_retry(members):
    daemon = members.start(store_grace="2s")
    vm = daemon.add_tenant("acme")
    daemon.link.hold_commit(b"UPDATE instances SET stopped")
    with fails("INTERNAL", "may or may not have been stored"):
        vm.call("next", module="probe", instance="i")
    daemon.link.mend()


def test_a_thawed_daemon_catches_up_before_it_admits(pair):
    a, b = pair
    token = a.admin().CreateToken(tenant="acme")
    vm = b.vm(token=token.secret)
    vm.call("next")
    freeze(b.process.pid)
    try:
        a.admin().RevokeToken(id=token.token.id)
        a_second_later()
        call = vm.call("next", future=True)
    finally:
        b.process.send_signal(signal.SIGCONT)
    assert outcome(call.result) == "UNAUTHENTICATED"


@pytest.mark.parametrize("revision", ["revision + 20000", "0"])
def test_a_daemon_that_has_lost_the_trail_of_changes_reads_all_again(pair, members, revision):
    a, b = pair
    token = a.admin().CreateToken(tenant="acme")
    b.vm(token=token.secret).call("next")
    b.link.cut()
    a.admin().RevokeToken(id=token.token.id)
    a.vm("acme").Compile(name="m", source=module(1))
    members.sql(f"DELETE FROM changes; UPDATE fleet SET revision = {revision}")
    b.link.mend()
    wait_until(lambda: outcome(b.vm(token=token.secret).call, "next") == "UNAUTHENTICATED")
    assert b.vm("acme").number("get", module="m") == 1


def test_a_daemon_reads_all_again_when_a_restored_store_repeats_its_revision(pair, members):
    a, b = pair
    token = a.admin().CreateToken(tenant="acme")
    b.vm(token=token.secret).call("next")
    revision = members.sql("SELECT revision FROM fleet")
    b.link.cut()
    a.admin().RevokeToken(id=token.token.id)
    members.sql(f"DELETE FROM changes; DROP TABLE fleet; CREATE TABLE fleet AS SELECT {revision}::bigint AS revision")
    b.link.mend()
    wait_until(lambda: outcome(b.vm(token=token.secret).call, "next") == "UNAUTHENTICATED")


def test_clients_may_leave_and_the_daemon_stop_while_they_wait(members):
    daemon = members.start()
    web = Web(daemon)
    daemon.link.stall()
    with web.dial() as client:
        client.sendall(head("/", "Content-Length: 10", method="POST") + b"12345")
    assert outcome(daemon.vm("cold").ListModules, deadline=0.2) == "DEADLINE_EXCEEDED"
    assert outcome(daemon.admin().ListTenants, deadline=0.2) == "DEADLINE_EXCEEDED"
    with web.dial() as client:
        client.sendall(head("/", "Connection: close"))
        assert b" 503 " in read_to_end(client)
    assert daemon.stop() == 0
