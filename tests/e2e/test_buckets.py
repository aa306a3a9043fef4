"""Key-value buckets, as clients see them."""

import random
import signal

import pytest
from api import fails


def keys_of(vm, bucket, **fields):
    keys, token = [], ""
    while True:
        page = vm.ListKeys(bucket=bucket, page_token=token, **fields)
        keys += [(key.name, key.size_bytes) for key in page.keys]
        if not (token := page.next_page_token):
            return keys


@pytest.mark.parametrize("state_dir", ["state", None])
def test_random_operations_follow_a_model(start_daemon, state_dir):
    daemon = start_daemon(state_dir=state_dir)
    vm, rival = daemon.add_tenant("acme"), daemon.add_tenant("rival")
    rival.PutValue(bucket="a", key="a", value=b"theirs")
    chance, model = random.Random(1), {"a": {}, "ab": {}, "é'%": {}}

    def text(shortest):
        return "".join(chance.choices("ab%é\U0010ffff", k=chance.randint(shortest, 3)))

    for _ in range(400):
        bucket, key, choice = chance.choice(list(model)), text(1), chance.random()
        entries = model[bucket]
        if choice < 0.5:
            entries[key] = chance.randbytes(chance.choice([0, 5, 5000]))
            vm.PutValue(bucket=bucket, key=key, value=entries[key])
        elif choice < 0.65:
            keys = [key, text(1), key]
            deleted = sum(entries.pop(each, None) is not None for each in keys)
            assert vm.DeleteKeys(bucket=bucket, keys=keys).deleted == deleted
        elif choice < 0.8:
            prefix = text(0)[:2]
            wanted = sorted((each, len(value)) for each, value in entries.items() if each.startswith(prefix))
            assert keys_of(vm, bucket, prefix=prefix, page_size=chance.randint(0, 3)) == wanted
        elif key in entries:
            assert vm.GetValue(bucket=bucket, key=key).value == entries[key]
        else:
            with fails("NOT_FOUND", "no key"):
                vm.GetValue(bucket=bucket, key=key)
    first = vm.ListBuckets(page_size=2)
    rest = vm.ListBuckets(page_token=first.next_page_token)
    assert [bucket.name for bucket in (*first.buckets, *rest.buckets)] == sorted(model) and not rest.next_page_token
    charges = [64 + len((name + key).encode()) + len(value) for name in model for key, value in model[name].items()]
    assert daemon.metric("tenure_bucket_bytes", tenant="acme") == sum(charges)
    assert daemon.metric("tenure_bucket_operations_total", tenant="rival", operation="set") == 1
    assert rival.GetValue(bucket="a", key="a").value == b"theirs"
    assert daemon.log().count("tenant acme: there is no `state_dir`") == (state_dir is None)


def test_they_outlast_code_and_crashes_but_not_their_tenant(daemon, vm):
    vm.PutValue(key="k", value=b"v")
    vm.DeleteModule(name="probe")
    vm = daemon.restart(signal.SIGKILL).vm("acme")
    assert vm.GetValue(bucket="default", key="k").value == b"v"
    assert daemon.metric("tenure_bucket_bytes", tenant="acme") > 0
    daemon.admin().DeleteTenant(name="acme")
    assert not daemon.add_tenant("acme").ListBuckets().buckets


def test_max_state_refuses_only_growth(daemon):
    vm = daemon.add_tenant("acme", max_state="2KiB")
    vm.PutValue(key="a", value=bytes(1500))
    with fails("RESOURCE_EXHAUSTED", "max_state"):
        vm.PutValue(key="b", value=bytes(1500))
    daemon.admin().UpdateTenant(name="acme", settings={"max_state": "1KiB"})
    vm.PutValue(key="a", value=bytes(1400))
    vm.DeleteKeys(keys=["a"])
    vm.PutValue(key="b", value=bytes(500))
    assert keys_of(vm, "") == [("b", 500)]


def test_limits(vm):
    vm.PutValue(bucket="b" * 255, key="k" * 1024, value=bytes(1 << 20))
    for status, fragment, fields in [
        ("INVALID_ARGUMENT", "255", {"bucket": "b" * 256, "key": "k"}),
        ("INVALID_ARGUMENT", "1024", {"key": "k" * 1025}),
        ("INVALID_ARGUMENT", "empty", {}),
        ("RESOURCE_EXHAUSTED", "1048576", {"key": "k", "value": bytes((1 << 20) + 1)}),
    ]:
        with fails(status, fragment):
            vm.PutValue(**fields)
    with fails("RESOURCE_EXHAUSTED", "1000"):
        vm.DeleteKeys(keys=["k"] * 1001)


@pytest.mark.sqlite
def test_declared_only_has_none(start_daemon):
    vm = start_daemon(declared_only=True, tenants={"acme": {}}).vm("acme")
    for ask in (vm.PutValue, vm.GetValue):
        with fails("FAILED_PRECONDITION", "declared_only"):
            ask(key="k")


def test_vmctl(daemon, vm):
    def kv(*args, **options):
        return daemon.vmctl("-t", "acme", "kv", *args, **options)

    kv("put", "files", "logo", stdin=bytes(range(256)))
    kv("put", "files", "note", "text")
    assert kv("get", "files", "logo").stdout == bytes(range(256))
    assert kv("list").stdout.split() == [b"BUCKET", b"files"]
    assert kv("list", "files", "n").stdout.split() == [b"KEY", b"SIZE", b"note", b"4B"]
    assert kv("delete", "files", check=False).returncode == 2
    assert kv("delete", "files", "note", "missing").stdout == b"deleted 1 key\n"
    assert kv("get", "files", "note", check=False).returncode == 1
    for _ in range(6):
        for put in [vm.PutValue(bucket="files", key=random.randbytes(16).hex(), future=True) for _ in range(200)]:
            put.result()
    assert len(kv("list", "files").stdout.splitlines()) == 1202
    assert kv("delete", "files", "--all").stdout == b"deleted 1201 keys\n"
