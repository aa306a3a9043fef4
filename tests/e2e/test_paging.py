"""Lists that come a page at a time."""

import pytest
from api import fails
from harness import PROBE, wait_until


def pages(method, field, size, **request):
    token = ""
    while True:
        reply = method(page_size=size, page_token=token, **request)
        yield list(getattr(reply, field))
        if not (token := reply.next_page_token):
            return


def check_pages(method, field, key, count, **request):
    """Pages of any size are full, and join into the whole list."""
    whole = [getattr(item, key) for item in getattr(method(**request), field)]
    assert len(set(whole)) == len(whole) == count
    for size in (1, 2, 7, count - 1, count, count + 1, 2**32 - 1):
        found = [[getattr(item, key) for item in page] for page in pages(method, field, size, **request)]
        assert found == [whole[start : start + size] for start in range(0, count, size)]
    with fails("INVALID_ARGUMENT", "page_token"):
        method(page_size=1, page_token="/not a token", **request)


def test_tenants(daemon):
    for number in range(39):
        daemon.admin().CreateTenant(name=f"t{number}")
    check_pages(daemon.admin().ListTenants, "tenants", "name", 40)


def test_tokens(start_daemon, home):
    (home / "tokens").write_text("".join(f"declared-{number}\n" for number in range(20)))
    admin = start_daemon(calls_token_file="tokens").admin()
    admin.CreateTenant(name="acme")
    for tenant in ["acme", "default"] * 10:
        admin.CreateToken(tenant=tenant)
    check_pages(admin.ListTokens, "tokens", "id", 40)
    check_pages(admin.ListTokens, "tokens", "id", 10, tenant="acme")


def test_modules_stored_and_declared(daemon, vm):
    for number in range(10):
        vm.Compile(name=f"m{number}", source=b"(module)")
    daemon.reload(tenants={"acme": {"modules": {name: str(PROBE) for name in ("a", "m3", "m35", "z")}}})
    check_pages(vm.ListModules, "modules", "name", 14)
    assert [each.name for each in vm.ListModules().modules if each.declared] == ["a", "m3", "m35", "z"]


def test_calls(daemon):
    tenants = [daemon.add_tenant(name, timeout="none") for name in ("acme", "other")]
    calls = [vm.call("sleep", 600_000, future=True) for vm in tenants * 6]
    wait_until(lambda: len(daemon.admin().ListCalls().calls) == 12)
    check_pages(daemon.admin().ListCalls, "calls", "id", 12)
    check_pages(daemon.admin().ListCalls, "calls", "id", 6, tenant="other")
    for call in calls:
        call.cancel()


@pytest.mark.parametrize("deleted", ["m1", "m0"])
def test_a_deletion_between_pages_skips_nothing(vm, deleted):
    for number in range(4):
        vm.Compile(name=f"m{number}", source=b"(module)")
    reader = pages(vm.ListModules, "modules", 2)
    next(reader)
    vm.DeleteModule(name=deleted)
    assert [each.name for page in reader for each in page] == ["m2", "m3", "probe"]
