"""Large modules, which workers map from the daemon's cache once one of them has loaded them."""

import contextlib
import os
import random
import re
import resource
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from api import fails
from components import invoke
from folders import mount
from harness import IS_SANITIZED, built_guest, status_kib, wait_until

CACHED = "tenure-module-"
DATA_START, DATA_SIZE = 70_000, 600_000


def leb(number):
    return bytes(number >> shift & 0x7F | (0x80 if shift < 28 else 0) for shift in range(0, 35, 7))


def sized(content):
    return leb(len(content)) + content


def section(number, *items):
    return bytes([number]) + sized(leb(len(items)) + b"".join(items))


def data_of(seed):
    return random.Random(seed).randbytes(DATA_SIZE)


def large_module(seed=0):
    """`take(at)` calls a function that returns that byte of the data, and clears it. `echo` calls none."""
    body = b"\0\x20\0\x2d\0" + leb(DATA_START) + b"\x20\0\x41\0\x3a\0" + leb(DATA_START) + b"\x0b"
    sections = [
        section(1, b"\x60\1\x7f\1\x7f"),
        section(3, b"\0", b"\0", b"\0"),
        section(5, b"\0\x10"),
        section(7, sized(b"take") + b"\0\0", sized(b"echo") + b"\0\2"),
        section(10, sized(b"\0\x20\0\x10\1\x0b"), sized(body), sized(b"\0\x20\0\x0b")),
        section(11, b"\0\x41" + leb(DATA_START) + b"\x0b" + sized(data_of(seed))),
    ]
    return b"\0asm\1\0\0\0" + b"".join(sections)


def padded(binary):
    return binary + b"\0" + sized(sized(b"padding") + bytes(DATA_SIZE))


def check(vm, seed=0, module="m"):
    data = data_of(seed)
    for at in [0, 0, 4097, DATA_SIZE - 1, 4097]:
        assert vm.number("take", at, module=module) == data[at]
    assert vm.number("take", DATA_SIZE, module=module) == 0


def open_files(pid):
    found = []
    for path in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found += [path] if CACHED in os.readlink(path) else []
    return found


def cached_files(daemon, count=1):
    """A file that is still being written is open twice."""
    found = []

    def are_ready():
        found[:] = open_files(daemon.process.pid)
        with contextlib.suppress(FileNotFoundError):
            return len(found) == count == len({path.stat().st_ino for path in found if path.stat().st_size})

    wait_until(are_ready)
    return found


def mappings(daemon, tenant="acme"):
    """The permissions with which the worker maps cached files."""
    lines = Path(f"/proc/{daemon.worker_pid(tenant)}/maps").read_text().splitlines()
    return {line.split()[1] for line in lines if CACHED in line}


def stop_worker(daemon, tenant="acme"):
    daemon.vmctl("tenant", "suspend", tenant)
    wait_until(lambda: not daemon.tenant(tenant).worker_pid)
    daemon.vmctl("tenant", "resume", tenant)


def overwrite(path, offset, content):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(content)


@pytest.fixture
def cached(daemon, vm):
    """The file of acme's module `m`. Its worker has stopped."""
    vm.Compile(name="m", source=large_module())
    (file,) = cached_files(daemon)
    stop_worker(daemon)
    return file


def test_the_next_worker_maps_the_module_and_its_memory(daemon, vm, cached):
    check(vm)
    assert mappings(daemon) == {"r--p", "rw-p"}
    (held,) = open_files(daemon.worker_pid("acme"))
    assert held.stat().st_nlink == 0
    flags = (held.parent.parent / "fdinfo" / held.name).read_text().split("flags:")[1].split()[0]
    assert int(flags, 8) & os.O_ACCMODE == os.O_RDONLY


def test_the_worker_that_validated_a_module_gets_its_memory_too(daemon, vm):
    vm.Compile(name="m", source=large_module())
    wait_until(lambda: check(vm) or "rw-p" in mappings(daemon))
    check(vm)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it takes a second processor")
def test_what_the_first_call_needed_is_compiled_ahead(daemon, vm, cached):
    check(vm)
    stop_worker(daemon)
    before = daemon.metric("tenure_functions_compiled_total", tenant="acme")
    assert vm.number("echo", 7, module="m") == 7
    wait_until(lambda: daemon.metric("tenure_functions_compiled_total", tenant="acme") == before + 3)
    check(vm)
    assert daemon.metric("tenure_functions_compiled_total", tenant="acme") == before + 3


@pytest.mark.parametrize("tier", ["baseline", "optimized"])
def test_a_component_runs_from_the_cache(daemon, tier):
    vm = daemon.add_tenant("acme", **{"jit.tier": tier})
    vm.Compile(name="m", source=padded(built_guest("nested").read_bytes()))
    cached_files(daemon)
    stop_worker(daemon)
    assert invoke(vm, "run", 2, module="m") == 1
    assert mappings(daemon)


def test_a_modules_files_come_from_the_cache_too(daemon, vm):
    vm.Compile(name="m", source=padded(built_guest("files").read_bytes()), files=mount("/data", {"a": b"hello"}))
    cached_files(daemon)
    stop_worker(daemon)
    assert vm.Execute(module="m", argv=["copy", "/data/a", ""]).stdout == b"hello"
    assert mappings(daemon)


@pytest.mark.parametrize("is_declared", [False, True])
def test_a_new_daemon_caches_a_module_at_its_first_load(start_daemon, home, is_declared):
    (home / "m.wasm").write_bytes(large_module())
    daemon = start_daemon(tenants={"acme": {"modules": {"m": "m.wasm"} if is_declared else {}}})
    if not is_declared:
        daemon.vm("acme").Compile(name="m", source=large_module())
    vm = daemon.restart().vm("acme")
    assert not open_files(daemon.process.pid)
    check(vm)
    cached_files(daemon)
    stop_worker(daemon)
    assert vm.number("echo", 1, module="m") == 1
    assert "rw-p" in mappings(daemon)


@pytest.mark.parametrize("is_reloaded", [False, True])
def test_a_declared_module_is_not_held_in_the_daemons_memory(start_daemon, home, is_reloaded):
    (home / "m.wasm").write_bytes(large_module())
    tenants = {"acme": {"modules": {"m": "m.wasm"}}}
    daemon = start_daemon(tenants=None if is_reloaded else tenants)
    if is_reloaded:
        daemon.reload(tenants=tenants)
    (home / "m.wasm").write_bytes(b"")
    vm = daemon.vm("acme")
    check(vm)
    smaps = Path(f"/proc/{daemon.process.pid}/smaps")
    wait_until(lambda: re.findall(CACHED + r".*?\nRss: +(\d+)", smaps.read_text(), re.S) == ["0"])
    vm.CreateInstance(name="durable", module="m")
    assert vm.number("take", 3, instance="durable") == data_of(0)[3]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can open the file behind a mapping")
def test_a_declared_module_that_cannot_be_read_fails_only_its_calls(start_daemon, home):
    (home / "m.wasm").write_bytes(large_module())
    daemon = start_daemon(tenants={"acme": {"modules": {"m": "m.wasm"}}})
    (file,) = [path for path in Path(f"/proc/{daemon.process.pid}/map_files").iterdir() if CACHED in os.readlink(path)]
    os.truncate(file, 0)
    with fails("UNAVAILABLE", "cannot be read"):
        daemon.vm("acme").call("take", 0, module="m")


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizer's allocator has its own ways")
def test_an_upload_is_in_the_daemons_memory_once(start_daemon):
    daemon, size = start_daemon(), 48 << 20
    source = large_module() + b"\0" + sized(sized(b"padding") + b"x" * size)
    daemon.vm().Compile(name="small", source=large_module())
    before = status_kib(daemon.process.pid, "VmHWM")
    daemon.vm().CompileStream([{"name": "m", "source": source[at : at + 65536]} for at in range(0, len(source), 65536)])
    assert (status_kib(daemon.process.pid, "VmHWM") - before) << 10 < size * 1.6


def test_an_idle_worker_lets_go_of_the_module_unless_an_instance_needs_it(daemon):
    vm = daemon.add_tenant("acme", **{"jit.idle_discard": "1ms"})
    for seed, name in enumerate(["m", "kept"]):
        vm.Compile(name=name, source=large_module(seed))
    vm.CreateInstance(name="one", module="kept", volatile=True)
    assert vm.number("take", 5, instance="one") == data_of(1)[5]
    cached_files(daemon, 2)
    for _ in range(2):
        check(vm)
        wait_until(lambda: daemon.metric("tenure_modules", tenant="acme") == 2)
        wait_until(lambda: len(open_files(daemon.worker_pid("acme"))) == 1)
    check(vm)
    assert vm.number("take", 5, instance="one") == 0


def test_a_replaced_module_leaves_the_cache_but_not_its_instances(daemon, vm, cached):
    vm.CreateInstance(name="old", module="m", volatile=True)
    old_file = cached.stat().st_ino
    vm.Compile(name="m", source=large_module(1))
    wait_until(lambda: cached_files(daemon)[0].stat().st_ino != old_file)
    assert vm.number("take", 9, instance="old") == data_of(0)[9]
    stop_worker(daemon)
    check(vm, 1)
    vm.DeleteModule(name="m")
    cached_files(daemon, 0)


def test_more_modules_than_a_worker_has_descriptors(daemon, vm):
    seeds = range(70)
    for seed in seeds:
        vm.Compile(name=f"m{seed}", source=large_module(seed))
    cached_files(daemon, len(seeds))
    stop_worker(daemon)
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda seed: check(vm, seed, f"m{seed}"), seeds))
    assert Path(f"/proc/{daemon.worker_pid('acme')}/maps").read_text().count("r--p") > len(seeds)
    assert len(open_files(daemon.process.pid)) == len(seeds)


def test_the_least_recently_used_file_makes_way(daemon, vm):
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (16 * 4, 16 * 4))
    for seed in range(6):
        vm.Compile(name=f"m{seed}", source=large_module(seed))
    wait_until(lambda: any(data_of(5) in file.read_bytes() for file in cached_files(daemon, 4)))
    stop_worker(daemon)
    held = [file.read_bytes() for file in cached_files(daemon, 4)]
    assert [any(data_of(seed) in each for each in held) for seed in range(6)] == [False] * 2 + [True] * 4
    check(vm, 0, "m0")


def test_a_file_that_does_not_load_is_made_again(daemon, vm, cached):
    overwrite(cached, 0, b"\0bad")
    check(vm)
    wait_until(lambda: cached_files(daemon)[0].read_bytes().startswith(large_module()))


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizer reports the worker's SIGBUS")
@pytest.mark.parametrize("readable", [0, DATA_SIZE + 4096], ids=["source", "image"])
def test_a_file_that_cannot_be_read_is_made_again(daemon, vm, cached, readable):
    os.truncate(cached, readable)

    def works():
        with contextlib.suppress(grpc.RpcError):
            check(vm)
            return True

    wait_until(works)
    assert cached_files(daemon)[0].read_bytes().startswith(large_module())


def test_an_image_of_other_pieces_is_not_used(daemon, vm, cached):
    overwrite(cached, len(large_module()) + 8, struct.pack("I", 0))
    overwrite(cached, cached.stat().st_size - DATA_SIZE, bytes(DATA_SIZE))
    check(vm)
    assert mappings(daemon) == {"r--p"}


@pytest.mark.parametrize("tier", ["baseline", "optimized"])
def test_a_body_is_validated_before_either_compiler_reads_it(daemon, vm, cached, tier):
    daemon.vmctl("tenant", "update", "acme", "--set", f"jit.tier={tier}")
    i32_store8, i64_store8 = b"\x41\0\x3a", b"\x41\0\x3c"
    overwrite(cached, large_module().index(i32_store8), i64_store8)
    with fails("INTERNAL", "compile the module again"):
        vm.call("take", 0, module="m")
    vm.Compile(name="m", source=large_module())
    check(vm)


def test_modules_run_without_a_folder_for_the_cache(start_daemon, home, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(home / "missing"))
    daemon = start_daemon(state_dir=None)
    vm = daemon.add_tenant("acme")
    vm.Compile(name="m", source=large_module())
    wait_until(lambda: "will be slower to start" in daemon.log())
    stop_worker(daemon)
    check(vm)
    assert not mappings(daemon)
    assert daemon.log().count("will be slower to start") == 1
