"""The fixed limits on HTTP, variables, buckets, files and durable instances, each just below and just above."""

import pytest
from api import fails
from components import invoke, world_guest
from folders import mount
from harness import built_guest, wait_until
from members import COUNTER
from web import Site, head

KIB, MIB = 1 << 10, 1 << 20
CLOSE = "Connection: close"


@pytest.fixture
def site(start_daemon):
    return Site(start_daemon, {"max_body": "64KiB"})


def status_of(site, request):
    return int(site.send(request)[9:12])


# ---- HTTP


def test_a_target_has_8_kib(site):
    assert [status_of(site, head("/".ljust(size, "a"), CLOSE)) for size in (8 * KIB, 8 * KIB + 1)] == [200, 414]


def test_a_target_may_triple_as_it_is_normalised(site):
    assert status_of(site, head("/".ljust(8 * KIB, '"'), CLOSE)) == 200


def test_a_head_has_256_fields(site):
    assert [status_of(site, head("/", CLOSE, *["A: b"] * (count - 2))) for count in (256, 257)] == [200, 431]


def test_a_head_has_32_kib(site):
    rest = len(head("/", CLOSE, "A: "))
    sizes = 32 * KIB, 32 * KIB + 64
    assert [status_of(site, head("/", CLOSE, "A: " + "b" * (size - rest))) for size in sizes] == [200, 431]


@pytest.mark.parametrize(
    ("path", "fields", "status"),
    [
        ("/".ljust(8 * KIB, "a"), [], b"200"),
        ("/".ljust(8 * KIB + 1, "a"), [], b"414"),
        ("/", ["a: b"] * 254, b"200"),
        ("/", ["a: b"] * 257, b"431"),
        ("/", ["a: " + "b" * (32 * KIB - 256)], b"200"),
        ("/", ["a: " + "b" * 32 * KIB], b"431"),
    ],
    ids=["target", "longer target", "fields", "more fields", "head", "larger head"],
)
def test_http2_has_the_same_limits(site, path, fields, status):
    flags = [word for field in fields for word in ("--header", field)]
    done = site.curl(path, "--http2-prior-knowledge", "--output", "/dev/null", "--write-out", "%{http_code}", *flags)
    assert done.stdout == status


def test_trailers_have_16_kib(site):
    start = head("/count", CLOSE, "Transfer-Encoding: chunked", method="POST") + b"1\r\nx\r\n0\r\nA: "
    assert [status_of(site, start + b"b" * size + b"\r\n\r\n") for size in (16 * KIB - 3, 16 * KIB - 2)] == [200, 431]


@pytest.mark.parametrize("framing", [bytes, lambda size: iter([bytes(size)])], ids=["length", "chunked"])
def test_a_body_has_max_body(site, framing):
    assert site.request("/count", framing(64 * KIB)).body == b"65536"
    assert site.request("/count", framing(64 * KIB + 1)).status == 413


def test_a_commands_header_has_32_kib(site):
    outputs = [b"Content-Type: a/b\nA: ".ljust(size - 2, b"b") + b"\n\nbody" for size in (32 * KIB, 32 * KIB + 1)]
    within, beyond = (site.request("/raw", output) for output in outputs)
    assert (within.status, within.body, beyond.status) == (200, b"body", 500)


def test_a_tenant_has_1024_routes_of_each_kind(site):
    declared = {f"/file{number}": "cgi" for number in range(1024)}
    site.daemon.reload(tenants={"acme": site.tenant | {"routes": declared}})
    for number in range(1023):
        site.vm.AddRoute(prefix=f"/own{number}", module="cgi")
    longest = "/".ljust(255, "a")
    with fails("INVALID_ARGUMENT", "256 bytes"):
        site.vm.AddRoute(prefix=longest + "a", module="cgi")
    for _ in range(2):
        site.vm.AddRoute(prefix=longest, module="cgi")
    with fails("RESOURCE_EXHAUSTED", "1024 routes"):
        site.vm.AddRoute(prefix="/more", module="cgi")
    paths = "/file1023", "/own1022", longest, "/more"
    assert [site.request(path).status for path in paths] == [200, 200, 200, 404]
    with fails("INVALID_ARGUMENT", "1024 routes"):
        site.daemon.reload(tenants={"acme": site.tenant | {"routes": declared | {"/more": "cgi"}}})


# ---- Variables and buckets


@pytest.fixture
def data(daemon):
    """Calls a function of the guest that uses variables and buckets."""
    vm = daemon.add_tenant("acme", max_output="16MiB")
    vm.Compile(name="data", source=world_guest("data").read_bytes())
    return lambda function, *arguments: invoke(vm, function, *arguments, module="data")


def test_a_variables_name_has_127_bytes(vm):
    vm.SetVariable(name="N" * 127)
    with fails("INVALID_ARGUMENT", "127"):
        vm.SetVariable(name="N" * 128)


def test_a_guest_sees_1000_variables_with_1_mib_of_values(daemon, data):
    vm = daemon.vm("acme")
    expected = {f"{number:03}".ljust(127, "N"): "x" * 1000 for number in range(999)}
    expected["LAST"] = "x" * (MIB - 999_000)
    for name, value in expected.items():
        vm.SetVariable(name=name, value=value)
    for name, value in ("LAST", expected["LAST"] + "x"), ("MORE", ""):
        with fails("RESOURCE_EXHAUSTED", "1000 variables"):
            vm.SetVariable(name=name, value=value)
    assert dict(data("variables")["ok"]) == expected


def test_an_operation_has_1000_keys(data):
    keys = [f"k{number}" for number in range(1001)]
    for function, items in ("set-many", [[key, "v"] for key in keys]), ("get-many", keys), ("delete-many", keys):
        assert "1000" in data(function, items)["err"]["other"]
        assert "ok" in data(function, items[:1000])


def test_an_operation_and_its_result_have_3_mib(data):
    pairs = [[key, "x" * (MIB - 1)] for key in "abc"]
    assert "3145728" in data("set-many", [*pairs, ["d", ""]])["err"]["other"]
    assert data("exists", "a") == {"ok": False}
    assert data("set-many", pairs) == {"ok": None}
    assert data("get-many", [*"abc"]) == {"ok": pairs}
    data("set", "d", "four")
    assert "3145728" in data("get-many", [*"abcd"])["err"]["other"]


def test_a_guest_has_the_limits_on_a_key_and_a_value(data):
    assert data("set", "k" * KIB, "x" * MIB) == {"ok": None}
    assert "1024" in data("set", "k" * (KIB + 1), "")["err"]["other"]
    assert "1048576" in data("set", "k", "x" * (MIB + 1))["err"]["other"]


def test_a_counter_has_64_bits(data):
    for key, end, step in ("up", 2**63 - 1, 1), ("down", -(2**63), -1):
        assert data("increment", key, end) == {"ok": str(end)}
        assert "err" in data("increment", key, step)
        assert data("increment", key, 0) == {"ok": str(end)}


# ---- Files


@pytest.fixture
def files(vm):
    """Runs commands of the guest `files`, and returns what it has printed."""
    vm.Compile(name="files", source=built_guest("files").read_bytes())

    def run(*words, folder=None):
        return vm.Execute(module="files", argv=words, files=mount("/d", folder)).stdout.decode()

    return run


def test_a_name_has_255_bytes(files):
    assert files("write", "/d/" + "n" * 255, "x", folder={"m" * 255: b""}) == ""
    assert "too long" in files("write", "/d/" + "n" * 256, "x")
    with fails("INVALID_ARGUMENT", "255"):
        files(folder={"m" * 256: b""})


def test_a_path_and_a_links_target_have_4095_bytes(files):
    folder = "/".join(["n" * 99] * 40) + "/"
    within, beyond = folder.ljust(4095, "f"), folder.ljust(4096, "f")
    given = {within: b"found"}
    assert files("copy", f"/d/{within}", "", "symlink", within, "/d/l", "copy", "/d/l", "", folder=given) == "found" * 2
    assert "too long" in files("write", f"/d/{beyond}", "x", folder=given)
    assert "too long" in files("symlink", beyond, "/d/l")
    with fails("INVALID_ARGUMENT", "4095"):
        files(folder={beyond: b""})


def test_a_guest_cannot_lose_its_changes_by_making_a_path_too_long(files):
    """By moving a deep folder into another."""
    deep = "/".join(["n" * 99] * 30)
    with fails("RESOURCE_EXHAUSTED", "4095"):
        files("rename", "/d/a", f"/d/b/{deep}/a", folder={f"a/{deep}/f": b"", f"b/{deep}/f": b""})


def test_a_path_follows_40_links(files):
    links = {f"l{number + 1}": {"kind": "SYMLINK", "data": f"l{number}".encode()} for number in range(41)}
    assert files("copy", "/d/l40", "", folder={"l0": b"found", **links}) == "found"
    assert "loop" in files("copy", "/d/l41", "", folder={"l0": b"found", **links})


def test_a_file_has_4_gib(files):
    def resize(size):
        return files("resize", "/d/f", str(size), "measure", "/d", "", "remove", "/d/f", "", folder={"f": b""})

    assert resize(4 << 30) == f"1 {4 << 30}\n"
    assert resize((4 << 30) + 1) == "resize: File too large\n1 0\n"


def test_a_module_and_its_call_have_64_folders_each(vm):
    def folders(prefix, count):
        return b"".join(mount(f"/{prefix}{number}", {"f": prefix.encode()}) for number in range(count))

    source = built_guest("files").read_bytes()
    vm.Compile(name="files", source=source, files=folders("m", 64))
    words = ["copy", "/m63/f", "", "copy", "/c63/f", ""]
    assert vm.Execute(module="files", argv=words, files=folders("c", 64)).stdout == b"mc"
    with fails("RESOURCE_EXHAUSTED", "64 folders"):
        vm.Execute(module="files", files=folders("c", 65))
    with fails("RESOURCE_EXHAUSTED", "64 folders"):
        vm.Compile(name="files", source=source, files=folders("m", 65))


# ---- Durable instances


def test_an_idempotency_key_has_255_bytes(vm):
    assert [vm.number("next", module="probe", instance="i", idempotency_key="k" * 255) for _ in range(2)] == [1, 1]
    with fails("INVALID_ARGUMENT", "255"):
        vm.call("next", instance="i", idempotency_key="k" * 256)


def test_waking_an_instance_leaves_at_most_4096_in_memory(daemon, vm):
    def make(numbers):
        calls = [vm.call("next", module="small", instance=f"i{number}", future=True) for number in numbers]
        assert [call.result().results[0].i32 for call in calls] == [1] * len(calls)

    vm.Compile(name="small", source=COUNTER)
    for start in range(0, 4608, 256):
        make(range(start, start + 256))
    # Way is made as a call begins, and its instance counts once it ends.
    assert 0 < daemon.metric("tenure_durable_instances_in_memory") < 4096 + 256
    assert vm.number("next", instance="i0") == 2
    wait_until(lambda: 0 < daemon.metric("tenure_durable_instances_in_memory") <= 4096, 15)


def test_a_saved_state_has_7_8_of_memory(daemon):
    vm = daemon.add_tenant("acme", memory="64MiB")
    source = b"""(module (memory 0) (func (export "fill") (param i32) (result i32)
      (drop (memory.grow (local.get 0)))
      (memory.fill (i32.const 0) (i32.const 1) (i32.shl (memory.size) (i32.const 16)))
      (memory.size)))"""
    vm.Compile(name="m", source=source)
    pages = 56 * 16
    with fails("RESOURCE_EXHAUSTED", "7/8"):
        vm.call("fill", pages, module="m", instance="i")
    vm.call("fill", pages - 1, module="m", instance="i")
    assert daemon.restart().vm("acme").number("fill", 0, instance="i") == pages - 1


UPGRADED = b"""(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 2) (data (i32.const 0) "\\00\\00\\01\\00\\00\\00\\01\\00")
  (global $size (mut i32) (i32.const 0))
  (func (export "add") (param i32) (result i32)
    (global.set $size (i32.add (global.get $size) (local.get 0))) (global.get $size))
  (func (export "tenure-save")
    (loop $more
      (if (i32.lt_u (global.get $size) (i32.const 65536)) (then (i32.store (i32.const 4) (global.get $size))))
      (if (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)) (then unreachable))
      (global.set $size (i32.sub (global.get $size) (i32.load (i32.const 8))))
      (br_if $more (global.get $size))))
  (func (export "tenure-load")
    (loop $more
      (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
      (global.set $size (i32.add (global.get $size) (i32.load (i32.const 8))))
      (br_if $more (i32.load (i32.const 8))))))"""


def test_an_upgrade_passes_on_as_much_as_memory(daemon):
    vm = daemon.add_tenant("acme", memory="24MiB")
    vm.Compile(name="m", source=UPGRADED)
    size = vm.number("add", 24 * MIB - 64 * KIB, module="m", instance="i")
    vm.Compile(name="m", source=UPGRADED + b" ")
    vm.UpgradeInstance(name="i")
    assert vm.number("add", 64 * KIB + 1, instance="i") == size + 64 * KIB + 1
    vm.Compile(name="m", source=UPGRADED + b"  ")
    with fails("RESOURCE_EXHAUSTED", "memory"):
        vm.UpgradeInstance(name="i")
    assert vm.number("add", 0, instance="i") == 24 * MIB + 1
