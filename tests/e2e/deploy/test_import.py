"""tenured --import."""

import contextlib
import shutil
import sqlite3
import subprocess

import pytest
from harness import BIN, GUESTS, Daemon, built_guest
from members import Web, module


@pytest.fixture
def run_import(members, home):
    (home / "importer").mkdir()
    config = Daemon(home / "importer", state_dir=None, store=members.server.url(members.schema)).config

    def run(path):
        command = [BIN / "tenured", "--config", config, "--import", path]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    return run


def row_counts(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        tables = [name for [name] in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {table: database.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables}


def test_a_backup_keeps_everything(members, start_daemon, run_import, home):
    old = start_daemon(state_dir="state")
    vm = old.add_tenant("acme", hosts="acme.test", memory="128MiB")
    token, operator = (old.admin().CreateToken(**kind).secret for kind in ({"tenant": "acme"}, {"operator": True}))
    vm.Compile(name="cgi", source=built_guest("cgi").read_bytes())
    vm.AddRoute(prefix="/", module="cgi")
    vm.SetVariable(name="KEY", value="é")
    vm.PutValue(bucket="b", key="k", value=b"\0\xff")
    vm.call("keep", 2000, module="probe", instance="cart")
    assert [vm.number("next", instance="cart", idempotency_key=key) for key in "ab"] == [1, 2]
    vm.Compile(name="probe", source=module(5, padding=5 << 20))
    old.vmctl("backup", home / "backup.db")
    before = (home / "backup.db").read_bytes()

    assert run_import(home / "backup.db").stdout.endswith("tenants: 2\n")
    counts = row_counts(home / "backup.db")
    assert all(counts.values()) and (home / "backup.db").read_bytes() == before
    assert {table: int(members.sql(f"SELECT count(*) FROM {table}")) for table in counts} == counts
    new = members.start()
    assert Web(new).request("/env").variables["KEY"] == "é"
    vm = new.vm(token=token)
    assert vm.GetValue(bucket="b", key="k").value == b"\0\xff"
    assert [vm.number("next", instance="cart", idempotency_key=key) for key in "ac"] == [1, 3]
    assert vm.number("get") == 5
    assert new.admin(operator).ListTokens() == old.admin().ListTokens()
    assert new.tenant("acme").settings == old.tenant("acme").settings


def test_a_backup_of_0_1_1(members, run_import, home):
    shutil.copy(GUESTS.parent / "state-0.1.1.db", home / "backup.db")
    assert run_import(home / "backup.db").returncode == 0
    daemon = members.start()
    vm = daemon.vm(token="tenure_c3db9a76fa881edc1068964cefbb9bf30a914db319ffcf5996e495f0a28c2a0a")
    assert vm.number("get", module="m") == 7
    states = {each.name: each.state for each in daemon.admin().ListTenants().tenants}
    assert states == {"acme": "running", "default": "idle", "rogue": "suspended"}
    assert daemon.tenant("acme").settings["memory"] == "128MiB"
    assert [(each.tenant, each.note) for each in daemon.admin().ListTokens().tokens] == [("acme", "déploiement")]
    assert "is not empty" in run_import(home / "backup.db").stderr


def test_a_bad_backup_leaves_the_store_empty(members, run_import, home):
    (home / "text").write_text("not a database\n" * 100)
    for name, script in [("newer", "PRAGMA user_version = 99"), ("orphan", "UPDATE modules SET tenant = 'nobody'")]:
        shutil.copy(GUESTS.parent / "state-0.1.1.db", home / name)
        with contextlib.closing(sqlite3.connect(home / name)) as database:
            database.executescript(script)
    problems = {"missing": "No such file", "text": "not a backup", "newer": "version 99", "orphan": "foreign key"}
    for name, problem in problems.items():
        done = run_import(home / name)
        assert done.returncode == 1 and f"cannot import {home / name}: " in done.stderr and problem in done.stderr
    assert members.sql("SELECT count(*) FROM tenants") == "0"
