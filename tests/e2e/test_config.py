"""Declared tenants, reloading, and the operator's commands about tenants."""

import signal
import subprocess

import pytest
from api import fails
from harness import BIN, PROBE, wait_until

ACME = {"token_file": "acme.token", "env_file": "acme.env", "modules": {"probe": str(PROBE), "rules": "rules.wat"}}


def write_rules(home, number):
    (home / "rules.wat").write_text(f'(module (func (export "get") (result i32) (i32.const {number})))')


@pytest.fixture
def declared(home, start_daemon):
    (home / "acme.token").write_bytes(b"\xef\xbb\xbffirst-token\r\n\r\n# the next one\r\nsecond-token")
    (home / "acme.env").write_bytes(b'\xef\xbb\xbf# secrets\r\nexport KEY="a=b c"\r\nEMPTY=\r\n')
    write_rules(home, 1)
    return start_daemon(tenants={"acme": ACME})


def check(path):
    return subprocess.run([BIN / "tenured", "--config", path, "--check"], capture_output=True, text=True)


def test_a_declared_tenant_starts_on_first_use(declared):
    assert [(each.name, each.state) for each in declared.admin().ListTenants().tenants] == [("acme", "idle")]
    for token in ("first-token", "second-token"):
        assert declared.vm(token=token).call("environment").stdout == b"KEY=a=b c\0EMPTY=\0"
    assert "a=b c" not in declared.log() + str(declared.tenant("acme"))


def test_what_the_file_declares_belongs_to_the_file(declared):
    admin, vm = declared.admin(), declared.vm("acme")
    for attempt in (
        lambda: admin.UpdateTenant(name="acme", settings={"memory": "1GiB"}),
        lambda: admin.DeleteTenant(name="acme"),
        lambda: admin.RevokeToken(id=admin.ListTokens().tokens[0].id),
        lambda: vm.Compile(name="rules", source=b"(module)"),
        lambda: vm.DeleteModule(name="rules"),
    ):
        with fails("FAILED_PRECONDITION", "file"):
            attempt()


def test_declared_only_refuses_what_would_make_nodes_differ(declared):
    declared.reload(declared_only=True)
    for attempt in (
        lambda: declared.admin().CreateTenant(name="other"),
        lambda: declared.admin().CreateToken(tenant="acme"),
        lambda: declared.vm("acme").Compile(name="extra", source=b"(module)"),
    ):
        with fails("FAILED_PRECONDITION", "declared_only"):
            attempt()
    assert declared.vm("acme").number("get", module="rules") == 1


def test_sighup_rolls_out_modules_tokens_settings_and_environment(declared, home):
    vm = declared.vm(token="second-token")
    vm.CreateInstance(name="kept", module="probe")
    assert (vm.number("next", instance="kept"), vm.number("get", module="rules")) == (1, 1)
    write_rules(home, 2)
    (home / "acme.token").write_text("second-token\n")
    (home / "acme.env").write_text("KEY=new\n")
    declared.configure(tenants={"acme": {**ACME, "timeout": "300ms"}})
    declared.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "SIGHUP: reload: done" in declared.log())
    assert (vm.number("next", instance="kept"), vm.number("get", module="rules")) == (2, 2)
    assert vm.call("environment").stdout == b"KEY=new\0"
    with fails("DEADLINE_EXCEEDED", "timeout"):
        vm.call("spin", deadline=8)
    with fails("UNAUTHENTICATED"):
        declared.vm(token="first-token").call("next")


@pytest.mark.parametrize(
    ("keys", "status", "fragment"),
    [
        ({"tenants": {"acme": ACME, "new": {"memroy": "1GiB"}}}, "INVALID_ARGUMENT", '"memory"'),
        ({"tenants": {"acme": ACME, "new": {"modules": {"m": "absent.wasm"}}}}, "NOT_FOUND", "absent.wasm"),
        ({"tenants": {"acme": ACME, "new": {"token_file": "acme.token"}}}, "INVALID_ARGUMENT", "acme.token:1"),
        ({"tenants": {"acme": ACME, "new": {"modules": {"m": "acme.env"}}}}, "INVALID_ARGUMENT", "new: module m:"),
        ({"state_dir": "elsewhere"}, "FAILED_PRECONDITION", "restart"),
    ],
)
def test_a_reload_that_fails_changes_nothing(declared, home, keys, status, fragment):
    write_rules(home, 2)
    with fails(status, fragment):
        declared.reload(**keys)
    assert declared.vm("acme").number("get", module="rules") == 1
    assert len(declared.admin().ListTenants().tenants) == 1
    assert declared.metric("tenure_daemon_reload_failed") == 1


def test_reloads_apply_in_order(declared, home):
    reloads = []
    for number in range(2, 12):
        write_rules(home, number)
        reloads.append(declared.admin().Reload(future=True))
    for reload in reloads:
        reload.exception()  # One may have met the file half written.
    assert declared.vm("acme").number("get", module="rules") == 11


def test_taking_a_tenant_out_of_the_file_disables_it_and_deletes_nothing(declared):
    declared.vm("acme").Compile(name="uploaded", source=PROBE.read_bytes())
    token = declared.admin().CreateToken(tenant="acme").secret
    declared.reload(tenants={"other": None})
    for _ in range(2):
        assert declared.tenant("acme").state == "disabled"
        with fails("FAILED_PRECONDITION", "disabled"):
            declared.vm(token=token).call("next", module="uploaded")
        declared.restart()
    declared.reload(tenants={"acme": ACME})
    assert declared.vm(token=token).number("next", module="uploaded") == 1


def test_suspension_ends_calls_and_outlasts_reloads_and_restarts(declared):
    spinning = declared.vm("acme").call("spin", future=True)
    wait_until(declared.running_calls)
    assert declared.admin().SuspendTenant(name="acme").state == "suspended"
    with fails("FAILED_PRECONDITION", "suspended"):
        spinning.result()
    wait_until(lambda: declared.metric("tenure_call_seconds_count") == 1)
    assert declared.metric("tenure_calls_total", outcome="precondition") == 1
    declared.reload()
    with fails("FAILED_PRECONDITION", "suspended"):
        declared.restart().vm(token="first-token").ListModules()
    assert declared.vm("acme").ListModules().modules


def test_settings_follow_the_defaults_unless_set(daemon, vm):
    admin = daemon.admin()
    admin.UpdateTenant(name="acme", settings={"memory": "512 MiB", "threads": "4"})
    with fails("INVALID_ARGUMENT", "gc.pause_goal"):
        admin.UpdateTenant(name="acme", settings={"threads": "5", "gc.pausegoal": "1ms"})
    daemon.reload(defaults={"memory": "64M", "threads": 1, "queue": 5})
    settings = admin.UpdateTenant(name="acme", unset=["memory"]).settings
    assert [settings[key] for key in ("memory", "threads", "queue")] == ["64MiB", "4", "5"]


def test_raising_memory_takes_effect_in_a_running_worker(daemon):
    vm = daemon.add_tenant("acme", memory="8MiB")
    with fails("RESOURCE_EXHAUSTED", "memory"):
        vm.call("keep", 20_000)
    pid = daemon.worker_pid("acme")
    daemon.admin().UpdateTenant(name="acme", settings={"memory": "128MiB"})
    vm.call("keep", 20_000)
    assert daemon.worker_pid("acme") == pid


def test_yaml_as_people_write_it(home):
    lines = [
        "x-big: &big {memory: 512Mi}",
        "defaults: {threads: '4'}",
        "tenants:",
        "  a: *big",
        "  b: {memory: 512 MiB}",
    ]
    (home / "t.yaml").write_bytes(b"\xef\xbb\xbf" + "\r\n".join(lines).encode())
    assert check(home / "t.yaml").returncode == 0


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        ("defaults:\n  memroy: 1GiB\n", 't.yaml:2: unknown key "memroy"; the nearest is "memory"'),
        ("metrics: off\nmetrics: off\n", "t.yaml:2: duplicate key"),
        ("listen: 0.0.0.0:7070\n", "t.yaml:1: listen: 0.0.0.0:7070 is beyond loopback"),
        ("listen:\n- localhost:7070\n- localhost:7070\n", "t.yaml:3: listen: localhost:7070 is given twice"),
        ("listen: localhost:7070\nmetrics: localhost:7070\n", "t.yaml:1: listen: localhost:7070 is given twice"),
        ("tenants: {a: {modules: {m: t.yaml}}}\n", "tenant a: module m: "),
        ("operator_token_file: t.yaml\n", "t.yaml:1: a token is"),
    ],
)
def test_a_mistake_is_named_with_file_and_line(home, text, fragment):
    (home / "t.yaml").write_text(text)
    done = check(home / "t.yaml")
    assert done.returncode == 1 and fragment in done.stderr
