"""Tokens, peer credentials, and what tenants can learn of each other."""

import os
import subprocess

import grpc
import pytest
from api import POOL, Service, fails
from harness import BIN, as_user, wait_until

VM, ADMIN = "tenure.v1.Vm", "tenure.v1.Admin"
CALLS = {"Execute", "ExecuteStream"}


def status_of(service, name):
    """Calls a method with an empty request."""
    method = service.method(name)
    try:
        reply = getattr(service, name)([{}]) if method.client_streaming else getattr(service, name)()
        if method.server_streaming:
            list(reply)
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def statuses(channel, service, **metadata):
    client = Service(channel, service, **metadata)
    return {method.name: status_of(client, method.name) for method in POOL.FindServiceByName(service).methods}


def new_token(daemon, **fields):
    return daemon.admin().CreateToken(**fields).secret


@pytest.mark.parametrize("token", [None, "tenure_" + "0" * 64])
def test_every_rpc_but_health_needs_a_token(daemon, token):
    with daemon.tcp_channel() as channel:
        for service in (VM, ADMIN, "grpc.reflection.v1.ServerReflection"):
            assert set(statuses(channel, service, token=token).values()) == {"UNAUTHENTICATED"}
        assert Service(channel, "grpc.health.v1.Health", token=token).Check().status == 1


def test_a_tenants_token_reaches_that_tenant_alone(daemon, vm):
    daemon.add_tenant("rival")
    token = new_token(daemon, tenant="acme")
    with daemon.tcp_channel() as channel:
        assert daemon.vm(token=token, channel=channel).number("add", 1, 2) == 3
        assert set(statuses(channel, ADMIN, token=token).values()) == {"PERMISSION_DENIED"}
        assert set(statuses(channel, VM, token=token, tenant="rival").values()) == {"PERMISSION_DENIED"}
        answers = set()
        for name in ("rival", "nobody"):
            with fails("PERMISSION_DENIED") as failure:
                daemon.vm(name, token, channel).ListModules()
            answers.add(failure.error.details())
        assert len(answers) == 1


@pytest.mark.parametrize("scope", [{"tenant": "acme", "calls_only": True}, {"all_tenants": True}])
def test_a_calls_only_token_can_only_call(daemon, vm, scope):
    token = new_token(daemon, **scope)
    with daemon.tcp_channel() as channel:
        assert daemon.vm("acme", token, channel).number("add", 1, 2) == 3
        found = statuses(channel, VM, token=token, tenant="acme") | statuses(channel, ADMIN, token=token)
    assert {name for name, status in found.items() if status != "PERMISSION_DENIED"} == CALLS


def test_a_token_for_all_tenants_must_name_one(daemon):
    with fails("INVALID_ARGUMENT", "x-tenant"):
        daemon.vm(token=new_token(daemon, all_tenants=True)).call("next")


def test_tenants_have_their_own_names(daemon, vm):
    rival = daemon.add_tenant("rival")
    vm.Compile(name="secret", source=b"(module)")
    vm.CreateInstance(name="kept", module="probe")
    vm.call("warn")
    assert [module.name for module in rival.ListModules().modules] == ["probe"]
    assert not rival.ListInstances().instances and not list(rival.GetLogs())
    with fails("NOT_FOUND"):
        rival.DeleteInstance(name="kept")
    with fails("NOT_FOUND"):
        rival.GetModule(name="secret")


def test_revoking_ends_open_calls_and_outlasts_a_restart(daemon, vm):
    created = daemon.admin().CreateToken(tenant="acme")
    spinning = daemon.vm(token=created.secret).call("spin", future=True)
    wait_until(daemon.running_calls)
    daemon.admin().RevokeToken(id=created.token.id)
    with fails("UNAUTHENTICATED", "revoked"):
        spinning.result()
    wait_until(lambda: not daemon.running_calls())
    with fails("UNAUTHENTICATED"):
        daemon.restart().vm(token=created.secret).ListModules()


def test_an_operator_may_revoke_their_own_token(daemon):
    created = daemon.admin().CreateToken(operator=True)
    with daemon.tcp_channel() as channel:
        admin = daemon.admin(created.secret, channel)
        admin.RevokeToken(id=created.token.id)
        with fails("UNAUTHENTICATED"):
            admin.ListTokens()


def test_a_deleted_tenants_token_does_not_reach_its_successor(daemon, vm):
    token = new_token(daemon, tenant="acme")
    daemon.admin().DeleteTenant(name="acme")
    daemon.admin().CreateTenant(name="acme")
    for _ in range(2):
        assert not daemon.vm("acme").ListModules().modules
        with fails("UNAUTHENTICATED"):
            daemon.vm("acme", token).ListModules()
        daemon.restart()


@pytest.mark.sqlite
def test_a_secret_is_neither_stored_nor_logged(daemon, vm):
    created = daemon.admin().CreateToken(tenant="acme", note="it's'); DROP TABLE tokens; --")
    with fails("NOT_FOUND"):
        daemon.admin().RevokeToken(id=created.secret)
    assert list(daemon.restart().admin().ListTokens().tokens) == [created.token]
    for file in [*(daemon.home / "state").iterdir(), daemon.home / "tenured.log"]:
        assert created.secret.encode() not in file.read_bytes()


def test_each_administrative_act_is_one_line_of_the_log(daemon):
    token = new_token(daemon, operator=True)
    daemon.admin(token).CreateTenant(name="acme", settings={"cpu": "0.5"})
    with fails("INVALID_ARGUMENT"):
        daemon.admin().CreateTenant(name="x\nforged\x1b[2J")
    with daemon.tcp_channel() as channel, fails("UNAUTHENTICATED"):
        daemon.admin(channel=channel).DeleteTenant(name="acme")
    daemon.stop()
    acts = [line.partition(" audit: ")[2] for line in daemon.log().splitlines() if " audit: " in line]
    assert len(acts) == 4 and "\x1b" not in daemon.log() and "\nforged" not in daemon.log()
    assert acts[1].startswith("token ") and acts[1].endswith('create tenant "acme" cpu=0.5: done')
    assert acts[3].startswith("127.0.0.1:") and "DeleteTenant: refused" in acts[3]


@pytest.mark.skipif(os.geteuid() != 0, reason="becoming another user needs root")
def test_another_user_needs_a_token_on_the_unix_socket(daemon, vm):
    daemon.home.chmod(0o755)
    vmctl = daemon.home / "vmctl"
    vmctl.write_bytes((BIN / "vmctl").read_bytes())
    vmctl.chmod(0o755)

    def as_nobody(**environment):
        command = [*as_user("nobody"), vmctl, "--addr", daemon.address, "-t", "acme", "module", "list"]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    assert "needs a token" in as_nobody().stderr
    assert "probe" in as_nobody(TENURE_TOKEN=new_token(daemon, tenant="acme")).stdout
