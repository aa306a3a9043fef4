"""Durable instances, as a client sees them."""

import os
import shutil
import signal
import sqlite3
import time

import pytest
from api import ROOT, fails
from folders import mount
from harness import BUILD, built_guest, wait_until

LARGE = ROOT / "tests/snapshot/large.wat"
MIB = 1 << 20


def crash(daemon, tenant="acme"):
    """Returns a new client."""
    return daemon.restart(signal.SIGKILL).vm(tenant)


def listed(vm):
    return {instance.name: instance for instance in vm.ListInstances().instances}


def commits(daemon):
    return daemon.metric("tenure_commits_total", tenant="acme")


@pytest.fixture
def counter(vm):
    """The instance `a`, which has counted to 1."""
    created = vm.CreateInstance(name="a", module="probe")
    assert vm.number("next", instance="a") == 1
    return created


@pytest.fixture
def cart(vm):
    vm.Compile(name="cart", source=built_guest("Cart").read_bytes())
    assert vm.number("add", 7, 2, module="cart", instance="alice") == 2
    assert vm.number("add", 8, 3, instance="alice") == 5


# ---- Lasting


def test_it_outlives_its_worker_and_its_daemon(daemon, vm, counter):
    pid = daemon.worker_pid("acme")
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: daemon.tenant("acme").worker_pid != pid)
    assert vm.number("next", instance="a") == 2
    vm = crash(daemon)
    assert not listed(vm)["a"].in_memory
    assert vm.number("next", instance="a", instance_id=counter.instance_id) == 3
    instance = listed(vm)["a"]
    assert (instance.in_memory, instance.volatile, instance.calls) == (True, False, 3) and instance.state_bytes > 0


def test_a_volatile_one_does_not(daemon, vm, counter):
    vm.CreateInstance(name="b", module="probe", volatile=True)
    for name, volatile in [("a", True), ("b", False)]:
        with fails("ALREADY_EXISTS"):
            vm.CreateInstance(name=name, module="probe", volatile=volatile)
    before = commits(daemon)
    assert vm.number("next", instance="b") == 1
    assert commits(daemon) == before
    assert [(name, each.volatile) for name, each in listed(vm).items()] == [("a", False), ("b", True)]
    assert list(listed(crash(daemon))) == ["a"]


def test_pages_of_the_list_merge_both_kinds(vm):
    names = [f"i{number}" for number in range(9)]
    for number, name in enumerate(names):
        vm.CreateInstance(name=name, module="probe", volatile=number in (0, 3, 4, 8))
    for size in (1, 2, 4, 9):
        pages = [vm.ListInstances(page_size=size)]
        while pages[-1].next_page_token:
            pages.append(vm.ListInstances(page_size=size, page_token=pages[-1].next_page_token))
        assert [instance.name for page in pages for instance in page.instances] == names


def test_a_deleted_one_stays_deleted(daemon, vm, counter):
    vm.DeleteInstance(name="a")
    vm = crash(daemon)
    with fails("NOT_FOUND"):
        vm.call("next", instance="a")
    assert vm.number("next", module="probe", instance="a") == 1
    with fails("NOT_FOUND", "instance_id"):
        vm.call("next", instance="a", instance_id=counter.instance_id)


def test_kotlin_keeps_its_objects_and_its_code(daemon, vm, cart):
    vm.Compile(name="cart", source=b"(module)")
    vm = crash(daemon)
    assert vm.number("add", 7, 1, instance="alice") == 6
    assert vm.call("show", instance="alice").stdout == b"sku-7=3 sku-8=3\n"


def test_files_handles_the_environment_and_the_clock_go_on(daemon, vm):
    files = mount("/data", {"diary.txt": b"preface\n"})
    vm.Compile(name="diary", source=built_guest("diary").read_bytes(), files=files)
    vm.CreateInstance(name="d", module="diary", env={"GREETING": "hello"})
    vm.call("write", 1, instance="d")
    vm.call("lap", instance="d")
    began = time.monotonic()
    with fails("ABORTED"):
        vm.call("write", -1, instance="d")
    vm = crash(daemon)
    vm.call("write", 2, instance="d")
    passed_ms = (time.monotonic() - began) * 1000
    assert passed_ms - 50 < vm.number("lap", instance="d") < passed_ms + 10_000
    assert vm.number("random", instance="d") == 0
    vm = crash(daemon)
    assert vm.call("read", instance="d").stdout == b"preface\nentry 1\nentry 2\n"
    assert vm.call("greet", instance="d").stdout == b"hello\n"
    vm.call("close_stdout", instance="d")
    assert crash(daemon).call("greet", instance="d").stdout == b""


def test_a_guest_that_uses_a_plugin(home, start_daemon):
    shutil.copy(BUILD / "examples/plugin/sha256.so", home)
    daemon = start_daemon(tenants={"acme": {"plugins": ["sha256.so"]}})
    daemon.vm("acme").Compile(name="digest", source=(ROOT / "examples/plugin/digest.wat").read_bytes())
    request = {"module": "digest", "instance": "d", "function": "digest", "args": [{"data": b"abc"}]}
    first = daemon.vm("acme").Execute(**request).results
    assert crash(daemon).Execute(**request).results == first


# ---- Transactions


@pytest.mark.parametrize(
    "function, numbers, status",
    [("trap", [], "ABORTED"), ("exit", [3], "ABORTED"), ("recurse", [], "ABORTED"), ("spin", [], "DEADLINE_EXCEEDED")]
    + [("hog", [], "RESOURCE_EXHAUSTED"), ("flood", [], "RESOURCE_EXHAUSTED")],
)
def test_a_failed_call_is_rolled_back(daemon, function, numbers, status):
    vm = daemon.add_tenant("acme", memory="32MiB", timeout="300ms" if function == "spin" else "30s")
    assert vm.number("next", module="probe", instance="a") == 1
    with fails(status):
        vm.call(function, *numbers, instance="a")
    assert vm.number("next", instance="a") == 2
    assert daemon.metric("tenure_instance_rollbacks_total") == daemon.metric("tenure_instance_restores_total") == 1


def test_a_cancelled_call_is_rolled_back(daemon, vm, counter):
    call = vm.call("spin", instance="a", future=True)
    daemon.admin().CancelCall(id=wait_until(daemon.running_calls)[0].id)
    with fails("CANCELLED"):
        call.result()
    assert vm.number("next", instance="a") == 2


def test_an_exception_keeps_its_changes(daemon, vm, counter):
    with fails("ABORTED", "exception"):
        vm.call("throw", instance="a")
    assert crash(daemon).number("next", instance="a") == 3


def test_exit_code_0_stops_it_for_good(daemon, vm, counter):
    vm.call("exit", 0, instance="a")
    for client in (lambda: vm, lambda: crash(daemon)):
        with fails("FAILED_PRECONDITION", "exited with code 0"):
            client().call("next", instance="a")


def test_a_call_that_changes_nothing_writes_nothing(daemon, vm, counter):
    before = commits(daemon)
    assert vm.number("add", 1, 2, instance="a") == 3
    assert commits(daemon) == before
    vm.call("next", instance="a")
    assert commits(daemon) == before + 1


def test_calls_that_overlap_each_count_once(daemon, vm, counter):
    calls = [vm.call("next", instance="a", future=True) for _ in range(100)]
    assert sorted(call.result().results[0].i32 for call in calls) == list(range(2, 102))
    assert crash(daemon).number("next", instance="a") == 102


def test_max_state_fails_a_call_and_those_that_saw_it(daemon):
    vm = daemon.add_tenant("acme", max_state="1MiB")
    assert vm.number("next", module="probe", instance="a") == 1
    too_much = vm.call("keep", 2048, instance="a", future=True)
    wait_until(lambda: daemon.metric("tenure_queue_processed_total", queue="call") == 2)
    later = [vm.call("next", instance="a", future=True) for _ in range(20)]
    with fails("RESOURCE_EXHAUSTED", "max_state"):
        too_much.result()
    counted = sorted(call.result().results[0].i32 for call in later if not call.exception())
    assert counted == list(range(2, 2 + len(counted)))
    assert crash(daemon).number("next", instance="a") == 2 + len(counted)


# ---- Made on first use


def test_first_use(vm):
    with fails("ABORTED"):
        vm.call("trap", module="probe", instance="a")
    with fails("NOT_FOUND"):
        vm.call("missing", module="probe", instance="a")
    assert not listed(vm)
    calls = [vm.call("next", module="probe", instance="a", future=True) for _ in range(10)]
    assert sorted(call.result().results[0].i32 for call in calls) == list(range(1, 11))
    vm.Compile(name="other", source=b'(module (func (export "next")))')
    with fails("FAILED_PRECONDITION", '"probe"', '"other"'):
        vm.call("next", module="other", instance="a")


# ---- Retrying


def test_a_key_gets_the_first_reply(daemon, vm, counter):
    calls = [vm.call("sleep", 50, instance="a", idempotency_key="k", future=True) for _ in range(5)]
    assert {call.result().results[0].i32 for call in calls} == {2}
    vm = crash(daemon)
    assert vm.number("sleep", 50, instance="a", idempotency_key="k") == 2
    for other in [{"function": "next"}, {"args": [{"i32": 1}]}, {"stdin": b"x"}]:
        with fails("INVALID_ARGUMENT", "another function, arguments or stdin"):
            vm.Execute(**{"function": "sleep", "args": [{"i32": 50}], **other}, instance="a", idempotency_key="k")
    assert vm.number("next", instance="a") == 3


def test_a_key_keeps_an_exception_but_no_rollback(vm, counter):
    for _ in range(2):
        with fails("ABORTED", "exception") as failure:
            vm.call("throw", instance="a", idempotency_key="thrown")
        assert failure.fault.kind == "exception"
    with fails("ABORTED"):
        vm.call("trap", instance="a", idempotency_key="again")
    assert vm.number("next", instance="a", idempotency_key="again") == 3


def test_a_key_needs_a_durable_instance(vm):
    vm.CreateInstance(name="v", module="probe", volatile=True)
    with fails("FAILED_PRECONDITION", "durable"):
        vm.call("next", instance="v", idempotency_key="k")
    with fails("INVALID_ARGUMENT", "idempotency_key"):
        vm.call("next", idempotency_key="k")


# ---- Memory


def test_more_instances_answer_than_fit_in_memory(daemon):
    vm = daemon.add_tenant("acme", memory="32MiB")
    vm.Compile(name="large", source=LARGE.read_bytes())
    kinds = {f"i{number}": "objects" if number % 2 else "memory" for number in range(24)}
    for name, kind in kinds.items():
        vm.call(f"fill_{kind}", 3 * MIB, module="large", instance=name)
    for turn in range(2):
        for name, kind in kinds.items():
            vm.call(f"change_{kind}", 5, instance=name)
            assert vm.number(f"read_{kind}", 5, instance=name) == turn + (1 if kind == "objects" else 2)
    assert daemon.metric("tenure_durable_instances_in_memory") < 8
    vm.call("keep", 20 * 1024)  # A fresh instance takes the room of the idle ones.


def test_what_could_not_be_restored_is_not_committed(daemon):
    vm = daemon.add_tenant("acme", memory="64MiB")
    vm.Compile(name="large", source=LARGE.read_bytes())
    vm.call("fill_objects", 30 * MIB, module="large", instance="a")
    with fails("RESOURCE_EXHAUSTED", "3/4 of the room"):
        vm.call("fill_objects", 46 * MIB, module="large", instance="b")
    for _ in range(4):
        vm.call("fill_objects", 20 * MIB, instance="a")
    vm.call("change_objects", 1, instance="a")
    assert crash(daemon).number("read_objects", 1, instance="a") == 1


@pytest.mark.parametrize(("memory", "objects"), [(8, MIB // 2), (64, 64), (64, MIB), (64, 30 * MIB)])
def test_a_memory_leaves_room_to_restore_the_objects(daemon, memory, objects):
    vm = daemon.add_tenant("acme", memory=f"{memory}MiB")
    vm.Compile(name="large", source=LARGE.read_bytes())
    vm.call("fill_objects", objects, module="large", instance="a")
    with fails("RESOURCE_EXHAUSTED", "3/4 of the room"):
        while True:
            pages = vm.number("grow", 8, instance="a")
    assert crash(daemon).number("grow", 0, instance="a") == pages


# ---- Damage


@pytest.mark.sqlite
def test_damage_is_reported_and_left_alone(daemon, vm, counter):
    daemon.stop()
    with sqlite3.connect(daemon.home / "state/tenure.db") as store:
        ((row, whole),) = store.execute("SELECT rowid, tail FROM instances")
        store.execute("UPDATE instances SET tail = ? WHERE rowid = ?", (whole[:-5] + b"?" + whole[-4:], row))
    vm = daemon.start().vm("acme")
    for module in ("", "probe"):
        with fails("FAILED_PRECONDITION", "damaged", "checksum"):
            vm.call("next", module=module, instance="a")
    daemon.stop()
    with store:
        store.execute("UPDATE instances SET tail = ? WHERE rowid = ?", (whole, row))
    store.close()
    assert daemon.start().vm("acme").number("next", instance="a") == 2


# ---- New code


def test_a_cart_moves_to_new_code(daemon, vm, cart):
    before = listed(vm)["alice"]
    new = vm.Compile(name="cart", source=built_guest("diary").read_bytes())
    upgraded = vm.UpgradeInstance(name="alice")
    assert (upgraded.instance_id, upgraded.digest) == (before.instance_id, new.digest)
    vm = crash(daemon)
    assert vm.number("total", instance="alice") == 5
    with fails("NOT_FOUND", "show"):
        vm.call("show", instance="alice")
    daemon.vmctl("-t", "acme", "module", "rollback", "cart")
    assert vm.number("add", 1, 4, module="cart", instance="bob") == 4
    assert listed(vm)["bob"].digest == before.digest


def test_a_failing_upgrade_changes_nothing(daemon, vm, cart):
    vm.call("add", 9, 13, instance="alice")
    before = listed(vm)["alice"].digest
    vm.Compile(name="cart", source=b"(module)")
    with fails("FAILED_PRECONDITION", "new version", "tenure-load"):
        vm.UpgradeInstance(name="alice")
    vm.Compile(name="cart", source=built_guest("diary").read_bytes())
    with fails("ABORTED", "in tenure-load"):
        vm.UpgradeInstance(name="alice")
    for client in (lambda: vm, lambda: crash(daemon)):
        shown = client().call("show", instance="alice")
        assert (shown.stdout, shown.digest) == (b"sku-7=2 sku-8=3 sku-9=13\n", before)


def test_only_an_upgrade_calls_its_exports(vm, cart):
    for target in ({"instance": "alice"}, {"module": "cart"}):
        with fails("INVALID_ARGUMENT", "only an upgrade"):
            vm.call("tenure-save", **target)


def test_a_component_lasts_and_moves_to_new_code(daemon, vm):
    def append(text):
        (result,) = vm.Execute(module="notes", instance="n", function="append", args=[{"text": text}]).results
        return result.json

    source = built_guest("notes").read_bytes()
    vm.Compile(name="notes", source=source)
    assert append("one ") == '"one "'
    with fails("ABORTED"):
        append("!")
    vm = crash(daemon)
    assert append("two ") == '"one two "'
    with fails("INVALID_ARGUMENT", "only an upgrade"):
        vm.call("#tenure-save", instance="n")
    new = vm.Compile(name="notes", source=source + b"\0\2\1x")  # With a custom section.
    assert vm.UpgradeInstance(name="n").digest == new.digest
    vm = crash(daemon)
    assert append("three") == '"one two three"'


# ---- Moving


def exported(vm, name):
    return b"".join(chunk.data for chunk in vm.ExportInstance(name=name))


def test_an_instance_moves_as_a_file(daemon, home, vm, cart):
    daemon.vmctl("-t", "acme", "instance", "export", "alice", home / "alice.instance")
    assert (home / "alice.instance").stat().st_mode & 0o777 == 0o600
    other = daemon.add_tenant("other")
    command = ["-t", "other", "instance", "import", "bob", home / "alice.instance"]
    assert b'"cart"' in daemon.vmctl(*command, check=False).stderr
    other.Compile(name="cart", source=built_guest("Cart").read_bytes())
    assert daemon.vmctl(*command).stdout.strip().decode() == listed(other)["bob"].instance_id
    assert b"exists already" in daemon.vmctl(*command, check=False).stderr
    assert other.number("add", 7, 1, instance="bob") == 6
    assert crash(daemon, "other").call("show", instance="bob").stdout == b"sku-7=3 sku-8=3\n"


def test_a_large_stopped_one_moves_too(vm, counter):
    vm.call("keep", 8192, instance="a")
    vm.call("exit", 0, instance="a")
    file = exported(vm, "a")
    vm.ImportInstance([{"name": "b"}, *({"data": file[at : at + MIB]} for at in range(0, len(file), MIB))])
    assert len(file) > 7 * MIB and exported(vm, "b") == file
    with fails("FAILED_PRECONDITION", "exited with code 0"):
        vm.call("next", instance="b")


def test_a_bad_file_makes_no_instance(vm, counter):
    file = exported(vm, "a")
    for data, complaint in [
        (b"", "not an exported instance"),
        (file[:-1], "cut short"),
        (file + b"x", "cut short"),
        (file[:16] + b"\2" + file[17:], "later release"),
        (file[:-6] + b"?" + file[-5:], "checksum"),
    ]:
        with fails("INVALID_ARGUMENT", complaint):
            vm.ImportInstance([{"name": "b", "data": data}])
    with fails("NOT_FOUND"):
        exported(vm, "b")


def test_moving_and_upgrading_need_the_full_token(daemon, vm, counter):
    caller = daemon.vm(
        token=daemon.admin().CreateToken(tenant="acme", calls_only=True).secret, channel=daemon.tcp_channel()
    )
    assert caller.number("next", module="probe", instance="b") == 1
    for act in (lambda: exported(caller, "a"), lambda: caller.UpgradeInstance(name="a")):
        with fails("PERMISSION_DENIED"):
            act()
    with fails("PERMISSION_DENIED"):
        caller.ImportInstance([{"name": "c", "data": exported(vm, "a")}])


@pytest.mark.sqlite
def test_suspension_and_backups_keep_it(daemon, home, vm, counter):
    daemon.admin().SuspendTenant(name="acme")
    daemon.admin().ResumeTenant(name="acme")
    assert vm.number("next", instance="a") == 2
    daemon.vmctl("backup", home / "copy.db")
    assert vm.number("next", instance="a") == 3
    daemon.stop()
    shutil.rmtree(home / "state")
    (home / "state").mkdir()
    shutil.copy(home / "copy.db", home / "state/tenure.db")
    assert daemon.start().vm("acme").number("next", instance="a") == 3


def test_vmctl(daemon, vm):
    def vmctl(*words, **options):
        return daemon.vmctl("-t", "acme", *words, **options).stdout

    keyed = ["exec", "--instance", "a", "--create", "--idempotency-key", "k", "probe"]
    assert [vmctl(*keyed, "next") for _ in range(2)] == [b"1\n"] * 2
    assert vmctl("exec", "--instance", "a", "--idempotency-key", "e", "echo", stdin=b"x" * 100_000) == b"x" * 100_000
    vmctl("instance", "create", "--volatile", "v", "probe")
    rows = vmctl("instance", "list").splitlines()
    assert b"volatile" not in rows[1] and b"volatile" in rows[2]
    assert b"is volatile" in daemon.vmctl("-t", "acme", "instance", "upgrade", "v", check=False).stderr
