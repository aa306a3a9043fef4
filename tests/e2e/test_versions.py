"""The history of a module: listing it, rolling back, and downloading."""

import hashlib
import json
import subprocess

from api import fails
from harness import BIN


def module(number, padding=0):
    return f'(module (func (export "get") (result i32) i32.const {number})){" " * padding}'.encode()


def upload(vm, *numbers, name="m", padding=0):
    return [vm.Compile(name=name, source=module(number, padding)).digest for number in numbers]


def history(vm, name="m"):
    return [(version.digest, version.current) for version in vm.ListModuleVersions(name=name).versions]


def test_rolling_back_walks_through_the_last_five_uploads(daemon, vm):
    digests = upload(vm, *range(7))
    assert history(vm) == [(digest, digest == digests[6]) for digest in digests[:1:-1]]
    for number in (5, 4, 3, 2):
        assert vm.RollbackModule(name="m").digest == digests[number]
        assert vm.number("get", module="m") == number
    with fails("FAILED_PRECONDITION", "no earlier version"):
        vm.RollbackModule(name="m")
    with fails("NOT_FOUND", "no version"):
        vm.RollbackModule(name="m", digest=digests[0])
    with fails("INVALID_ARGUMENT", "hexadecimal"):
        vm.RollbackModule(name="m", digest="%")
    vm.RollbackModule(name="m", digest=digests[5][:12])
    vm = daemon.restart().vm("acme")
    assert vm.number("get", module="m") == 5
    upload(vm, 3)
    assert [digest for digest, _ in history(vm)] == [digests[number] for number in (3, 6, 5, 4, 2)]
    vm.DeleteModule(name="m")
    with fails("NOT_FOUND", "no module"):
        history(vm)


def test_a_prefix_of_two_digests_chooses_neither(vm):
    alike = [number for number in range(200) if hashlib.sha256(module(number)).hexdigest().startswith("a")]
    upload(vm, *alike[:2])
    with fails("INVALID_ARGUMENT", "several"):
        vm.RollbackModule(name="m", digest="a")


def test_old_versions_make_way_for_an_upload(daemon):
    daemon.admin().CreateTenant(name="acme", settings={"max_storage": "35KiB"})
    vm = daemon.vm("acme")
    digests = upload(vm, 1, 2, 3, padding=10_000)
    upload(vm, 4, name="other", padding=10_000)
    assert history(vm) == [(digests[2], True), (digests[1], False)]
    with fails("RESOURCE_EXHAUSTED", "max_storage"):
        upload(vm, 5, name="large", padding=20_000)
    assert len(history(vm)) == 2


def test_a_declared_module_is_the_files(home, start_daemon):
    (home / "m.wat").write_bytes(module(1))
    vm = start_daemon(tenants={"acme": {"modules": {"m": "m.wat"}}}).vm("acme")
    assert history(vm) == [(hashlib.sha256(module(1)).hexdigest(), True)]
    assert b"".join(chunk.source for chunk in vm.DownloadModule(name="m")) == module(1)
    with fails("FAILED_PRECONDITION", "configuration file"):
        vm.RollbackModule(name="m")


def test_vmctl_gives_back_what_was_uploaded(daemon, vm, home):
    def vmctl(*args):
        return daemon.vmctl("-t", "acme", *args)

    (home / "folder").mkdir()
    (home / "folder/file").write_bytes(b"x" * 300_000)
    (home / "m.wat").write_bytes(module(1, 5 << 20))
    old = json.loads(vmctl("-o", "json", "compile", home / "m.wat", "--dir", f"{home}/folder::/data").stdout)["digest"]
    (new,) = upload(vm, 2)
    assert vmctl("module", "download", "m", "-").stdout == module(2)
    done = vmctl("module", "download", "m", home / "old.wat", "--digest", old[:12])
    assert (home / "old.wat").read_bytes() == module(1, 5 << 20) and b"folders" in done.stderr
    chunks = vm.DownloadModule(name="m", digest=old)
    assert vm.CompileStream([{"name": "copy", "source": c.source, "files": c.files} for c in chunks]).digest == old
    command = [BIN / "vmctl", "--addr", daemon.address, "-t", "acme", "module", "download", "m"]
    subprocess.run(command, cwd=home, check=True)
    assert (home / f"m-{new[:12]}.wat").read_bytes() == module(2)
    assert old.encode() in vmctl("module", "rollback", "m").stdout
    rows = [row.split() for row in vmctl("module", "history", "m").stdout.decode().splitlines()[1:]]
    assert [(row[0], row[-1]) for row in rows] == [(new[:12], "no"), (old[:12], "yes")]
    assert vm.number("get", module="m") == 1


def test_a_version_lives_as_long_as_an_instance_runs_it(daemon):
    daemon.admin().CreateTenant(name="acme", settings={"max_storage": "15KiB"})
    vm = daemon.vm("acme")
    (first,) = upload(vm, 0, padding=10_000)
    vm.CreateInstance(name="i", module="m")
    upload(vm, *range(1, 8))
    oldest = vm.ListModuleVersions(name="m").versions[-1]
    assert (oldest.digest, oldest.instances) == (first, 1)
    vm.DeleteModule(name="m")
    vm = daemon.restart().vm("acme")
    assert vm.number("get", instance="i") == 0
    with fails("RESOURCE_EXHAUSTED", "its instances run"):
        upload(vm, 8, padding=10_000)
    upload(vm, 9)
    vm.RollbackModule(name="m", digest=first)
    vm.DeleteInstance(name="i")
    assert daemon.restart().vm("acme").number("get", module="m") == 0
