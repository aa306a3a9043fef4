"""What is kept under state_dir."""

import contextlib
import hashlib
import itertools
import random
import resource
import signal
import sqlite3
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from api import fails
from harness import BIN, wait_until


def module(number, padding=0):
    return f'(module (func (export "get") (result i32) (i32.const {number})))'.encode() + b" " * padding


def try_to_start(config):
    return subprocess.run([BIN / "tenured", "--config", config], capture_output=True, text=True, timeout=30)


def test_tenants_tokens_modules_and_suspension_outlast_a_restart(daemon):
    daemon.add_tenant("acme", memory="32MiB").CreateInstance(name="kept", module="probe", volatile=True)
    daemon.add_tenant("rogue")
    daemon.admin().SuspendTenant(name="rogue")
    daemon.admin().UpdateTenant(name="default", settings={"threads": "3"})
    token = daemon.admin().CreateToken(tenant="acme").secret
    daemon.configure(defaults={"timeout": "7s", "memory": "64MiB"})
    vm = daemon.restart(signal.SIGKILL).vm(token=token)
    assert vm.number("add", 1, 2) == 3
    assert [daemon.tenant("acme").settings[key] for key in ("memory", "timeout")] == ["32MiB", "7s"]
    assert daemon.tenant("default").settings["threads"] == "3"
    with fails("NOT_FOUND"):
        vm.call("next", instance="kept")
    with fails("FAILED_PRECONDITION", "suspended"):
        daemon.vm("rogue").call("next")
    daemon.admin().ResumeTenant(name="rogue")
    assert daemon.vm("rogue").number("next") == 1


@pytest.mark.sqlite
def test_only_its_owner_may_read_the_database(daemon):
    assert stat.S_IMODE((daemon.home / "state/tenure.db").stat().st_mode) == 0o600


@pytest.mark.sqlite
def test_the_state_of_release_0_1_0_opens_whole(home, start_daemon):
    (home / "state").mkdir()
    with contextlib.closing(sqlite3.connect(home / "state/tenure.db")) as database:
        database.executescript(Path(__file__).with_name("state-0.1.0.sql").read_text())
        [stored] = database.execute("SELECT settings FROM tenants WHERE name = 'acme'").fetchone()
    daemon = start_daemon()
    admin = daemon.admin()
    states = {each.name: each.state for each in admin.ListTenants().tenants}
    assert states == {"acme": "idle", "default": "idle", "gone": "disabled", "rogue": "suspended"}
    assert dict(line.split("=") for line in stored.splitlines()).items() <= dict(daemon.tenant("acme").settings).items()
    assert daemon.tenant("default").settings["threads"] == "3"
    assert [(each.tenant, each.role, each.note, each.created_unix_ms) for each in admin.ListTokens().tokens] == [
        ("", "operator", "on call", 1000),
        ("", "calls", "back end", 2000),
        ("acme", "tenant", "déploiement", 3000),
        ("acme", "calls", "", 4000),
    ]
    assert daemon.admin(token="operator-token").GetDaemon().tenants == 4
    [listed] = daemon.vm(token="tenant-token").ListModules().modules
    assert (listed.name, listed.size_bytes, listed.created_unix_ms) == ("m", len(module(7)), 5000)
    for token in ("tenant-token", "calls-token", "all-tenants-token"):
        assert daemon.vm("acme", token).number("get", module="m") == 7
    admin.DeleteTenant(name="acme")
    assert len(daemon.restart().admin().ListTokens().tokens) == 2


@pytest.mark.sqlite
def test_a_stored_name_of_a_pass_that_does_not_exist_is_dropped(daemon, home):
    daemon.add_tenant("acme")
    daemon.stop()
    with contextlib.closing(sqlite3.connect(home / "state/tenure.db")) as database, database:
        database.execute("UPDATE tenants SET settings = ? WHERE name = 'acme'", ["jit.disable=old, peel,x,sink,y\n"])
    assert daemon.start().tenant("acme").settings["jit.disable"] == "peel,sink"


def test_nothing_acknowledged_is_lost_to_kill_9(start_daemon):
    daemon = start_daemon(defaults={"max_modules": 100000})
    generator, numbers, acknowledged = random.Random(5), itertools.count(), {}

    def upload_until_killed(vm):
        with contextlib.suppress(grpc.RpcError):
            for number in numbers:
                source = module(number, padding=number % 7 * 50_000)
                vm.Compile(name=f"m{number}", source=source)
                acknowledged[f"m{number}"] = hashlib.sha256(source).hexdigest()

    for _ in range(10):
        with ThreadPoolExecutor() as pool:
            uploads = [pool.submit(upload_until_killed, daemon.vm()) for _ in range(3)]
            time.sleep(generator.uniform(0.05, 0.25))
            daemon.process.kill()
        for upload in uploads:
            upload.result()
        stored = {each.name: each.digest for each in daemon.restart().vm().ListModules().modules}
        assert acknowledged.items() <= stored.items()
    assert acknowledged
    vm = daemon.vm()
    assert all(vm.number("get", module=name) == int(name[1:]) for name in stored)


@pytest.mark.sqlite
def test_one_tenants_pile_of_changes_does_not_hold_up_an_operator(daemon, vm):
    with contextlib.closing(sqlite3.connect(daemon.home / "state/tenure.db")) as database:
        database.execute("BEGIN IMMEDIATE")  # Stands for a slow disk.
        uploads = [vm.Compile(name=f"m{number}", source=module(number), future=True) for number in range(20)]
        wait_until(lambda: daemon.metric("tenure_modules", tenant="acme") == 21)
        creation = daemon.admin().CreateTenant(name="other", future=True)
        daemon.admin().GetDaemon()
    for each in [creation, *uploads]:
        each.result()
    daemon.stop()
    assert daemon.log().partition('create tenant "other"')[2].count("compile module") >= 18


@pytest.mark.sqlite
def test_a_full_disk_gives_an_error_and_loses_nothing(daemon, vm):
    vm.Compile(name="m", source=module(1))
    _, hard = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1 << 20, hard))
    with fails("RESOURCE_EXHAUSTED", "state_dir"):
        vm.Compile(name="m", source=module(2, padding=2 << 20))
    assert vm.number("get", module="m") == 1
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (hard, hard))
    vm.Compile(name="later", source=module(3, padding=2 << 20))
    vm = daemon.restart(signal.SIGKILL).vm("acme")
    assert (vm.number("get", module="m"), vm.number("get", module="later")) == (1, 3)


@pytest.mark.sqlite
def test_a_second_daemon_is_refused_the_folder_and_the_socket(daemon, vm):
    done = try_to_start(daemon.config)
    assert done.returncode == 1 and "another tenured" in done.stderr
    daemon.configure(state_dir="other", metrics=None)
    done = try_to_start(daemon.config)
    assert done.returncode == 1 and f"cannot listen on {daemon.address}" in done.stderr
    assert b"acme" in daemon.vmctl("tenant", "list").stdout


@pytest.mark.sqlite
def test_a_newer_schema_is_refused_and_left_alone(daemon):
    daemon.stop()
    path = daemon.home / "state/tenure.db"
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    done = try_to_start(daemon.config)
    assert done.returncode == 1 and "schema version 99" in done.stderr
    assert path.read_bytes() == before


@pytest.mark.sqlite
def test_a_damaged_module_is_not_run(daemon, vm):
    daemon.stop()
    with contextlib.closing(sqlite3.connect(daemon.home / "state/tenure.db")) as database, database:
        database.execute("UPDATE module_parts SET bytes = ?", [module(1)])
    with fails("FAILED_PRECONDITION", "damaged"):
        daemon.start().vm("acme").call("get")


@pytest.mark.sqlite
def test_a_backup_taken_during_uploads_starts_another_daemon(start_daemon, home):
    daemon = start_daemon()
    vm = daemon.add_tenant("acme")
    vm.Compile(name="big", source=module(4, padding=3 << 20))
    token = daemon.admin().CreateToken(tenant="acme").secret
    uploads = [vm.Compile(name=f"m{n}", source=module(n, padding=100_000), future=True) for n in range(20)]
    (home / "copy").mkdir()
    daemon.vmctl("backup", home / "copy/tenure.db")
    for upload in uploads:
        upload.result()
    restored = start_daemon(state_dir=str(home / "copy")).vm(token=token)
    assert restored.number("get", module="big") == 4
    for each in restored.ListModules().modules:
        assert not each.name.startswith("m") or restored.number("get", module=each.name) == int(each.name[1:])


@pytest.mark.sqlite
def test_no_change_is_acknowledged_that_a_restart_would_not_find(daemon, vm, home):
    (home / "state").rename(home / "moved")
    with fails("FAILED_PRECONDITION", "cannot find", "tenure.db"):
        daemon.admin().CreateTenant(name="lost")
    (home / "state").mkdir()
    (home / "state/tenure.db").touch()
    with fails("FAILED_PRECONDITION", "was replaced"):
        vm.Compile(name="lost", source=module(1))
    assert b"was replaced" in daemon.vmctl("backup", home / "copy.db", check=False).stderr
    assert vm.number("add", 1, 2) == 3
    (home / "state/tenure.db").unlink()
    (home / "moved").rename(home / "state")
    daemon.admin().CreateTenant(name="kept")
    assert [each.name for each in daemon.restart().admin().ListTenants().tenants] == ["acme", "default", "kept"]


@pytest.mark.parametrize("ending", ["", "-wal", "-shm"])
@pytest.mark.sqlite
def test_a_backup_does_not_replace_the_database_in_use(daemon, ending):
    path = daemon.home / f"state/tenure.db{ending}"
    inode = path.stat().st_ino
    done = daemon.vmctl("backup", path, check=False)
    assert done.returncode == 1 and b"a database in use" in done.stderr
    assert path.stat().st_ino == inode


@pytest.mark.heavy
def test_one_tenants_pile_of_loads_does_not_hold_up_another(daemon, vm):
    daemon.add_tenant("other")
    for number in range(24):
        vm.Compile(name=f"m{number}", source=module(number, padding=8 << 20))
    vm = daemon.restart().vm("acme")
    pile = [vm.call("get", module=f"m{number}", future=True) for number in range(24)]
    wait_until(lambda: daemon.tenant("acme").calls + sum(call.done() for call in pile) >= 24)
    assert daemon.vm("other").number("next") == 1
    assert sum(call.done() for call in pile) < 20
    assert [call.result().results[0].i32 for call in pile] == list(range(24))


def test_without_a_state_dir_all_is_in_memory(start_daemon):
    daemon = start_daemon(state_dir=None)
    vm = daemon.add_tenant("acme")
    daemon.admin().SuspendTenant(name="acme")
    daemon.admin().ResumeTenant(name="acme")
    assert vm.number("add", 1, 2) == 3
    with fails("FAILED_PRECONDITION", "state_dir"):
        list(daemon.admin().Backup())


@pytest.mark.sqlite
def test_a_database_written_by_0_1_1_opens_whole_and_can_shrink(home, start_daemon):
    path = home / "state/tenure.db"
    path.parent.mkdir()
    path.write_bytes(Path(__file__).with_name("state-0.1.1.db").read_bytes())
    daemon = start_daemon()
    states = {each.name: each.state for each in daemon.admin().ListTenants().tenants}
    assert states == {"acme": "idle", "default": "idle", "rogue": "suspended"}
    assert daemon.tenant("acme").settings["memory"] == "128MiB"
    [token] = daemon.admin().ListTokens().tokens
    assert (token.tenant, token.note) == ("acme", "déploiement")
    vm = daemon.vm(token="tenure_c3db9a76fa881edc1068964cefbb9bf30a914db319ffcf5996e495f0a28c2a0a")
    assert vm.number("get", module="m") == 7
    vm.Compile(name="big", source=module(8, padding=8 << 20))
    vm = daemon.restart().vm("acme")
    assert path.stat().st_size > 8 << 20
    vm.DeleteModule(name="big")
    assert path.stat().st_size < 1 << 20
