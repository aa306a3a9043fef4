"""What components get of WASI 0.2 and 0.3, apart from HTTP and data."""

import base64
import functools
import random

import pytest
from api import fails
from components import invoke, world_guest
from folders import changes_in, mount

BOTH = pytest.mark.parametrize("module", ["v2", "v3"])
SECOND = 10**9


@pytest.fixture
def vm(daemon):
    vm = daemon.add_tenant("acme", memory="64MiB")
    for name in ("v2", "v3"):
        vm.Compile(name=name, source=world_guest(name).read_bytes())
    return vm


@BOTH
@pytest.mark.parametrize("size", [0, 5, 1_500_000])
def test_a_command_copies_stdin_to_stdout(vm, module, size):
    data = random.Random(size).randbytes(size)
    assert vm.Execute(module=module, stdin=data).stdout == data
    pieces = [{"stdin": data[start : start + 70_000]} for start in range(0, size, 70_000)]
    assert b"".join(reply.stdout for reply in vm.ExecuteStream([{"module": module}, *pieces])) == data


def test_arguments_variables_and_exit(vm):
    assert invoke(vm, "arguments", module="v2", argv=["", "é b"]) == ["v2", "", "é b"]
    assert invoke(vm, "environment", module="v2", env={"KEY": "a=b"}) == [["KEY", "a=b"]]
    with fails("ABORTED") as failure:
        invoke(vm, "exit", 1, module="v2")
    assert (failure.fault.kind, failure.fault.exit_code) == ("exit", 1)


def test_random_bytes_are_as_many_as_asked_for_or_too_many(vm):
    first, second = (base64.b64decode(invoke(vm, "random", 10_000, module="v2")) for _ in range(2))
    assert len(first) == 10_000 and first != second and len(set(first[-5000:])) == 256
    with fails("RESOURCE_EXHAUSTED", "memory"):
        invoke(vm, "random", 2**64 - 1, module="v2")


def test_waits_end_when_they_are_due(vm):
    assert invoke(vm, "race", 2**64 - 1, SECOND // 100, module="v2") == [1]
    assert invoke(vm, "race", 0, 0, module="v2") == [0, 1]
    assert invoke(vm, "sleep", SECOND // 50, module="v3") >= SECOND // 50


def test_a_poll_does_not_pay_for_the_timers_and_streams_that_wait(daemon, vm):
    """If it did, each call would take billions of steps."""
    daemon.admin().UpdateTenant(name="acme", settings={"memory": "256MiB"})
    assert invoke(vm, "run-timers", 200_000, module="v3") == 100_000
    invoke(vm, "poll-beside-streams", 80_000, module="v3", files=mount("/data", {}))


@pytest.mark.parametrize("module, call", [("v2", ("race", 2**63, 2**64 - 1)), ("v3", ("sleep", 2**64 - 1))])
def test_a_timeout_ends_a_wait(daemon, vm, module, call):
    daemon.admin().UpdateTenant(name="acme", settings={"timeout": "200ms"})
    with fails("DEADLINE_EXCEEDED", "timeout"):
        invoke(vm, *call, module=module)


def test_pollables_and_descriptors_outlast_a_restart(daemon, vm):
    vm.Compile(name="v2", source=world_guest("v2").read_bytes(), files=mount("/data", {"a": b"text"}))
    for name, delay in [("soon", 1), ("late", 3600 * SECOND)]:
        vm.CreateInstance(name=name, module="v2")
        invoke(vm, "set-alarm", delay, instance=name)
    assert invoke(vm, "copy", "a", "b", instance="soon") == {"ok": None}
    vm = daemon.restart().vm("acme")
    assert [invoke(vm, "has-rung", instance=name) for name in ("soon", "late")] == [True, False]
    assert invoke(vm, "stat", "b", instance="soon")["ok"]["size"] == 4


def test_the_files_behind_open_streams_are_not_saved(daemon, vm):
    """A restored instance has only the guest's ends, so nobody would ever close them. Each would take 42 bytes."""
    vm.Compile(name="v3", source=world_guest("v3").read_bytes(), files=mount("/data", {"a": b"text"}))
    vm.CreateInstance(name="kept", module="v3")
    invoke(vm, "poll-beside-streams", 1000, instance="kept")
    vm = daemon.restart().vm("acme")
    assert sum(len(chunk.data) for chunk in vm.ExportInstance(name="kept")) < 42_000
    assert [entry["name"] for entry in invoke(vm, "list-entries", instance="kept")] == ["a"]


@BOTH
def test_sockets_are_refused(vm, module):
    assert invoke(vm, "open-socket", module=module) in ({"err": "access-denied"}, {"err": {"access-denied": None}})


@BOTH
def test_a_file_is_copied_through_streams(vm, module):
    data = random.Random(1).randbytes(1_200_000)
    files = mount("/", {"source": data, "target": b"kept "})
    reply = vm.Execute(module=module, function="copy", args=[{"text": "source"}, {"text": "target"}], files=files)
    assert reply.results[0].json == '{"ok":null}'
    assert [data for _, path, data in changes_in(reply.file_changes) if path == "target"] == [b"kept " + data]


@BOTH
def test_each_version_has_its_own_numbers_for_errors(vm, module):
    def error(source, target, **fields):
        found = invoke(vm, "copy", source, target, module=module, files=mount("/", {"file": b"text"}, **fields))["err"]
        return found if module == "v2" else next(iter(found))

    assert error("missing", "new") == "no-entry"
    assert error("../file", "new") == "not-permitted"
    assert error("file", "file/new") == "not-directory"
    assert error("file", "new", read_only=True) == "read-only"


def test_a_stream_says_that_the_disk_is_full(daemon, vm):
    """The file is appended to itself, so the copy never ends."""
    daemon.admin().UpdateTenant(name="acme", settings={"memory": "32MiB"})
    vm.Compile(name="v3", source=world_guest("v3").read_bytes(), files=mount("/", {"file": bytes(200_000)}))
    vm.Compile(name="v2", source=world_guest("v2").read_bytes(), files=mount("/", {"file": bytes(200_000)}))
    assert invoke(vm, "copy", "file", "file", module="v2") == {"err": "insufficient-space"}
    assert invoke(vm, "copy", "file", "file", module="v3") == {"err": {"insufficient-space": None}}


def test_listings_and_metadata(vm):
    names = [f"file-{number:03}" for number in range(600)]
    call = functools.partial(invoke, vm, files=mount("/", dict.fromkeys(names, b"abc")))
    assert vm.Execute(module="v2", function="list-names", **call.keywords).stdout.decode().split() == names
    assert call("list-entries", module="v3") == [{"type": {"regular-file": None}, "name": name} for name in names]
    status = call("stat", names[0], module="v2")["ok"]
    assert (status["type"], status["size"], status["link-count"]) == ("regular-file", 3, 1)
    assert call("stat", ".", module="v2")["ok"]["type"] == "directory"
