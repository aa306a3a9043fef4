"""Variables and secrets that are set through the API."""

import os
import signal
import time

import pytest
from api import fails
from harness import PROBE, freeze

SECRET = "hunter2-ü"


def environment(vm, **fields):
    entries = vm.call("environment", **fields).stdout.decode().split("\0")[:-1]
    return dict(entry.split("=", 1) for entry in entries)


def test_guests_see_them_at_once_and_after_a_crash(daemon, vm):
    rival = daemon.add_tenant("rival")
    assert environment(vm) == {}
    vm.SetVariable(name="A", value="old")
    vm.SetVariable(name="A", value="a=b\nc")
    vm.SetVariable(name="EMPTY")
    vm.SetVariable(name="GONE", value="x")
    vm.UnsetVariable(name="GONE")
    assert environment(vm, env={"OWN": "1"}) == {"A": "a=b\nc", "EMPTY": "", "OWN": "1"}
    assert environment(rival) == {}
    assert environment(daemon.restart(signal.SIGKILL).vm("acme")) == {"A": "a=b\nc", "EMPTY": ""}
    daemon.admin().DeleteTenant(name="acme")
    daemon.add_tenant("acme")
    assert environment(daemon.restart().vm("acme")) == {}


def test_no_request_overrides_one(vm):
    vm.SetVariable(name="API_URL", value="https://ours")
    with fails("INVALID_ARGUMENT", "API_URL"):
        vm.call("environment", env={"API_URL": "https://theirs"})
    with fails("INVALID_ARGUMENT", "API_URL"):
        list(vm.ExecuteStream([{"module": "probe", "function": "environment", "env": {"API_URL": ""}}]))
    with fails("INVALID_ARGUMENT", "API_URL"):
        vm.CreateInstance(name="i", module="probe", env={"API_URL": "https://theirs"})


@pytest.mark.sqlite
def test_vmctl_never_shows_or_logs_a_value(daemon, vm):
    def env(*args, **options):
        done = daemon.vmctl("-t", "acme", "env", *args, **options)
        return (done.stdout + done.stderr).decode()

    vm.CreateInstance(name="early", module="probe")
    shown = env("set", "KEY", stdin=f"{SECRET}\n".encode())
    assert shown == "set KEY; 1 instance keeps the old environment, but wasi:config is current\n"
    assert environment(vm) == {"KEY": SECRET} and environment(vm, instance="early") == {}
    assert "KEY" in env("list")
    shown += env("list") + env("list", "-o", "json") + env("set", f"KEY={SECRET}", check=False)
    with fails("INVALID_ARGUMENT", "name") as failure:
        vm.SetVariable(name=f"KEY={SECRET}")
    shown += env("unset", "KEY") + failure.error.details() + daemon.log() + daemon.get("/metrics")
    assert "hunter2" not in shown and "set variable KEY of tenant acme" in shown
    assert not any(b"hunter2" in file.read_bytes() for file in (daemon.home / "state").iterdir())
    with fails("NOT_FOUND", "KEY"):
        vm.UnsetVariable(name="KEY")


@pytest.mark.sqlite
def test_the_file_keeps_its_own(home, start_daemon):
    (home / "acme.env").write_text("A=file\nA=again\n")
    daemon = start_daemon(tenants={"acme": {"env_file": "acme.env"}})
    vm = daemon.vm("acme")
    vm.SetVariable(name="B", value="api")
    with fails("FAILED_PRECONDITION", "env_file"):
        vm.SetVariable(name="A", value="api")
    assert [(each.name, each.declared) for each in vm.ListVariables().variables] == [("A", True), ("B", False)]
    vm.Compile(name="probe", source=PROBE.read_bytes())
    with fails("INVALID_ARGUMENT", "A is a variable of the tenant"):
        vm.call("environment", env={"A": "theirs"})
    assert environment(vm, env={"AA": "theirs"}) == {"A": "again", "B": "api", "AA": "theirs"}
    (home / "acme.env").write_text("B=file\n")
    daemon.reload()
    vm.UnsetVariable(name="B")
    assert environment(vm) == {"B": "file"}
    daemon.reload(declared_only=True)
    with fails("FAILED_PRECONDITION", "declared_only"):
        vm.SetVariable(name="C", value="api")


@pytest.mark.parametrize("size, count", [(65537, 1), (65536, 17)])
def test_limits(vm, size, count):
    for number in range(count - 1):
        vm.SetVariable(name=f"V{number}", value="x" * size)
    with fails("RESOURCE_EXHAUSTED", "at most"):
        vm.SetVariable(name="LAST", value="x" * size)
    assert len(vm.ListVariables().variables) == count - 1


def test_a_change_costs_the_daemon_only_its_own_size(daemon, vm):
    """Also while the worker reads nothing, as when `cpu` has paused it."""
    for number in range(15):
        vm.SetVariable(name=f"LARGE{number}", value="x" * 65536)
    worker = daemon.worker_pid("acme")
    freeze(worker)
    try:
        for number in range(100):
            vm.SetVariable(name="LARGE", value=str(number))
        time.sleep(0.6)  # The daemon counts its memory four times a second.
        assert daemon.metric("tenure_daemon_memory_bytes") < 32 << 20
    finally:
        os.kill(worker, signal.SIGCONT)
    for number in range(15):
        vm.UnsetVariable(name=f"LARGE{number}")
    assert environment(vm) == {"LARGE": "99"}


def test_vmctl_warns_of_a_value_that_looks_like_a_mistake(daemon, vm):
    for typed, value, warning in [
        (b"a b\r\n", "a b", b""),
        (b"key \n", "key ", b"white space"),
        (b"key\n\n", "key\n", b"white space"),
        (b" key", " key", b"white space"),
        (b"", "", b"is empty"),
    ]:
        stderr = daemon.vmctl("-t", "acme", "env", "set", "KEY", stdin=typed).stderr
        assert warning in stderr and bool(stderr) == bool(warning)
        assert environment(vm) == {"KEY": value}
