"""A `state_dir` on a file system that has no room left."""

import shutil
import signal

import pytest
from api import fails
from namespaces import needs_namespaces, private_tmpfs

MIB = 1 << 20


def module(number, size):
    return f'(module (func (export "get") (result i32) (i32.const {number})))'.encode().ljust(size)


class Disk:
    def __init__(self, launcher, path):
        self.launcher, self.path = launcher, path

    def free(self):
        return shutil.disk_usage(self.path).free

    def fill(self):
        with open(self.path / "filler", "ab", buffering=0) as filler, pytest.raises(OSError, match="No space"):
            while True:
                filler.write(bytes(MIB))


@pytest.fixture
def disk(daemon, home):
    daemon.stop()
    (home / "disk").mkdir()
    daemon.configure(state_dir="disk")
    with private_tmpfs(home, home / "disk", "96m") as (launcher, path):
        daemon.start(executable=launcher)
        yield Disk(launcher, path)


@needs_namespaces
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_starting_revoking_and_suspending_work_and_last(daemon, disk, how):
    def restart():
        daemon.stop(how)
        disk.fill()
        daemon.start(executable=disk.launcher)
        disk.fill()

    daemon.add_tenant("acme")
    tokens = [daemon.admin().CreateToken(tenant="acme") for _ in range(30)]
    restart()
    with fails("RESOURCE_EXHAUSTED", "state_dir"):
        daemon.admin().CreateToken(tenant="acme")
    for each in tokens[1:]:
        daemon.admin().RevokeToken(id=each.token.id)
        disk.fill()
    daemon.admin().SuspendTenant(name="default")
    restart()
    with fails("UNAUTHENTICATED"):
        daemon.vm(token=tokens[-1].secret).call("next")
    assert daemon.vm(token=tokens[0].secret).number("next") == 1
    assert (len(daemon.admin().ListTokens().tokens), daemon.tenant("default").state) == (1, "suspended")


@needs_namespaces
def test_deleting_works_and_gives_space_back(daemon, disk):
    vm, other = daemon.add_tenant("acme"), daemon.add_tenant("other")
    for number, each in enumerate([vm, other, vm]):
        each.Compile(name=f"m{number}", source=module(number, 16 * MIB))
    disk.fill()
    with fails("RESOURCE_EXHAUSTED", "state_dir"):
        vm.Compile(name="more", source=module(3, 4 * MIB))
    vm.DeleteModule(name="m0")
    assert disk.free() > 15 * MIB
    disk.fill()
    daemon.admin().DeleteTenant(name="other")
    assert disk.free() > 15 * MIB
    vm.Compile(name="more", source=module(3, 4 * MIB))
    daemon.stop(signal.SIGKILL)
    vm = daemon.start(executable=disk.launcher).vm("acme")
    assert [vm.number("get", module=name) for name in ("m2", "more")] == [2, 3]


def test_a_token_whose_revocation_cannot_be_stored_is_refused_all_the_same(daemon, vm, home):
    created = daemon.admin().CreateToken(tenant="acme")
    (home / "state").rename(home / "moved")
    with fails("FAILED_PRECONDITION", "revoke it again"):
        daemon.admin().RevokeToken(id=created.token.id)
    with fails("UNAUTHENTICATED"):
        daemon.vm(token=created.secret).call("next")
    (home / "moved").rename(home / "state")
    daemon.admin().RevokeToken(id=created.token.id)
    assert not daemon.restart().admin().ListTokens().tokens


@needs_namespaces
def test_a_bucket_that_fills_the_disk_can_be_read_and_emptied(daemon, disk):
    vm, keys = daemon.add_tenant("acme"), []
    with fails("RESOURCE_EXHAUSTED", "state_dir"):
        while True:
            vm.PutValue(key=str(len(keys)), value=bytes(MIB))
            keys.append(str(len(keys)))
    disk.fill()
    assert len(vm.GetValue(key=keys[-1]).value) == MIB and len(vm.ListKeys().keys) == len(keys)
    assert vm.DeleteKeys(keys=keys[:10]).deleted == 10
    vm.PutValue(key="again", value=bytes(MIB))


@needs_namespaces
def test_a_call_that_cannot_be_stored_is_rolled_back(daemon, disk):
    vm = daemon.add_tenant("acme")
    for name in ("kept", "deleted"):
        vm.CreateInstance(name=name, module="probe")
    assert vm.number("next", instance="kept") == 1
    disk.fill()
    with fails("RESOURCE_EXHAUSTED", "state_dir"):
        vm.call("next", instance="kept")
    vm.DeleteInstance(name="deleted")
    (disk.path / "filler").unlink()
    assert vm.number("next", instance="kept") == 2
