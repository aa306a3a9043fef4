"""Folders that go with a call, and the changes that come back."""

import itertools
import queue
import random

import pytest
from api import fails
from folders import FileArchive, changes_in, mount
from harness import built_guest, wait_until

MIB = 1 << 20
DATA = mount("/data", {"in/a.txt": b"alpha", "b.txt": {"data": b"beta", "mode": 0o755}})


def add_tenant(daemon, **settings):
    vm = daemon.add_tenant("acme", **settings)
    vm.Compile(name="files", source=built_guest("files").read_bytes())
    return vm


@pytest.fixture
def vm(daemon):
    return add_tenant(daemon)


def argv(script):
    """Commands are between semicolons, and `-` or a missing operand is empty."""
    commands = [[*command.split(), "", ""][:3] for command in script.split(";")]
    return ["" if word == "-" else word for command in commands for word in command]


def run(vm, script, files=DATA):
    return vm.Execute(module="files", argv=argv(script), files=files)


def messages(script, files, piece=MIB):
    yield {"module": "files", "argv": argv(script), "files": files[:10], "files_size": len(files)}
    yield from ({"files": files[start : start + piece]} for start in range(10, len(files), piece))


def joined(replies):
    replies = list(replies)
    return b"".join(reply.stdout for reply in replies), b"".join(reply.file_changes for reply in replies)


def file_bytes(vm):
    return vm.ListInstances().memory.bytes["files"]


def test_a_guest_has_no_files_but_those_of_its_own_call(vm):
    assert run(vm, "append /data/b.txt !; copy /data/b.txt").stdout == b"beta!"
    reply = run(vm, "copy /data/b.txt; copy /data/in/a.txt; copy /data/../data/b.txt")
    assert (reply.stdout, reply.file_changes) == (b"betaalphacopy: Operation not permitted\n", b"")
    assert run(vm, "copy /data/b.txt", files=b"").stdout.startswith(b"copy: ")
    assert file_bytes(vm) == 0


def test_changes_come_back_in_an_order_that_can_be_applied(vm):
    reply = run(vm, "append /data/new 1; rename /data/in /data/out; symlink out/a.txt /data/in; remove /data/b.txt")
    assert changes_in(reply.file_changes) == [
        ("MOUNT", "/data", b""),
        ("FILE", "new", b"1"),
        ("REMOVED", "in", b""),
        ("SYMLINK", "in", b"out/a.txt"),
        ("DIRECTORY", "out", b""),
        ("FILE", "out/a.txt", b"alpha"),
        ("REMOVED", "b.txt", b""),
    ]


def test_a_moved_file_keeps_its_mode_and_a_touched_one_is_not_sent(vm):
    reply = run(vm, "touch /data/in/a.txt 7; rename /data/b.txt /data/c.txt")
    entries = {entry.path: entry for entry in FileArchive.FromString(reply.file_changes).entries}
    assert (entries["c.txt"].mode, entries["in/a.txt"].modified_unix_ns) == (0o755, 7 * 10**9)
    assert ("TOUCHED", "in/a.txt", b"") in changes_in(reply.file_changes)


def test_a_read_only_folder_can_be_copied_to_another(vm):
    files = mount("/in", {"a": b"alpha"}, read_only=True) + mount("/out")
    reply = run(vm, "copy /in/a /out/a; append /in/a !", files)
    assert reply.stdout == b"append: Read-only file system\n"
    assert changes_in(reply.file_changes) == [("MOUNT", "/out", b""), ("FILE", "a", b"alpha")]


def test_changes_outlive_an_exit_but_not_a_trap(vm):
    assert changes_in(run(vm, "remove /data/b.txt; exit - 0").file_changes)[1:] == [("REMOVED", "b.txt", b"")]
    for ending, kind, count in (("exit - 3", "exit", 2), ("trap", "trap", 0)):
        replies = []
        with fails("ABORTED") as failure:
            replies.extend(vm.ExecuteStream(messages(f"remove /data/b.txt; {ending}", DATA)))
        assert (failure.fault.kind, len(changes_in(joined(replies)[1]))) == (kind, count)
    with fails("ABORTED", "only ExecuteStream delivers changes", "exited with code 3"):
        run(vm, "remove /data/b.txt; exit - 3")


def test_megabytes_stream_both_ways_with_stdin_behind_them(vm):
    data, text = random.Random(1).randbytes(9 * MIB), random.Random(2).randbytes(MIB)
    requests = messages("copy /d/a /d/b; copy - /d/c; copy /d/c", mount("/d", {"a": data}), piece=700_001)
    stdout, changes = joined(vm.ExecuteStream(itertools.chain(requests, [{"stdin": text}])))
    assert stdout == text
    assert changes_in(changes)[1:] == [("FILE", "b", data), ("FILE", "c", text)]


def test_a_hundred_thousand_files_go_in_and_come_out(daemon):
    vm = add_tenant(daemon, timeout="2m")
    files = mount("/in", {f"file{number}": b"12" for number in range(100_000)}) + mount("/out")
    stdout, changes = joined(vm.ExecuteStream(messages("measure /in; make /out 100000; measure /out", files)))
    assert (stdout, len(changes_in(changes))) == (b"100000 200000\n100000 300000\n", 100_001)


@pytest.mark.heavy
def test_a_gibibyte_goes_in_and_comes_out(daemon):
    vm = add_tenant(daemon, memory="2560MiB", timeout="5m")
    data = random.Random(1).randbytes(MIB) * 1024
    _, changes = joined(vm.ExecuteStream(messages("copy /d/a /d/b", mount("/d", {"a": data})), deadline=300))
    assert changes_in(changes)[1:] == [("FILE", "b", data)]


def test_files_are_charged_to_memory(daemon):
    vm = add_tenant(daemon, memory="32MiB")
    with fails("RESOURCE_EXHAUSTED", "files of 33554432 bytes", "`memory`"):
        list(vm.ExecuteStream([{"module": "files", "files_size": 32 * MIB}]))
    script = "resize /data/b.txt 40000000; copy /data/b.txt /data/c; resize /data/c 0; remove /data/b.txt"
    assert run(vm, script).stdout == b"copy: No space left on device\n"
    assert file_bytes(vm) == 0


def test_limits_are_enforced_before_anything_is_sent(vm):
    with fails("RESOURCE_EXHAUSTED", "files are larger than 4GiB"):
        list(vm.ExecuteStream([{"module": "files", "files_size": (4 << 30) + 1}]))
    with fails("RESOURCE_EXHAUSTED", "changes to files", "`max_output`"):
        run(vm, "resize /data/b.txt 4000000")
    with fails("RESOURCE_EXHAUSTED", "changes to files are larger than 4GiB"):
        next(vm.ExecuteStream(messages("resize /data/b.txt 3000000000; link /data/b.txt /data/c", DATA)))


@pytest.mark.parametrize(
    ("requests", "reason"),
    [
        ([{"files": b"text"}], "not a valid tenure.v1.FileArchive"),
        ([{"files": mount("/d", {"../a": b""})}], '"../a"'),
        ([{"files": DATA, "files_size": len(DATA) + 1}], "shorter"),
        ([{"files": DATA, "files_size": 5}], "longer"),
        ([{"files_size": 5}, {"files": DATA}], "longer"),
        ([{"files_size": 5}, {"stdin": b"early"}], "stdin came before"),
        ([{"files": DATA, "module": "", "instance": "kept"}], "named instance takes no files"),
    ],
)
def test_bad_files_are_refused_with_the_reason(vm, requests, reason):
    with fails("INVALID_ARGUMENT", reason):
        list(vm.ExecuteStream([{"module": "files", **requests[0]}, *requests[1:]]))


def test_a_client_that_leaves_during_its_upload_costs_nothing(daemon, vm):
    requests = queue.Queue()
    requests.put({"module": "files", "files": DATA, "files_size": 8 * MIB})
    replies = vm.ExecuteStream(iter(requests.get, None))
    wait_until(lambda: file_bytes(vm) >= 8 * MIB)
    replies.cancel()
    requests.put(None)
    wait_until(lambda: daemon.metric("tenure_calls_total", tenant="acme", outcome="cancelled") == 1)
    assert file_bytes(vm) == 0
