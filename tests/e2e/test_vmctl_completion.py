"""What bash is offered."""

import os
import subprocess

import pytest
from harness import BIN


def complete(line, address):
    script = 'source <(vmctl completion bash); COMP_LINE=$0 COMP_POINT=${#0} _vmctl; echo "${COMPREPLY[*]}"'
    environment = {"PATH": f"{BIN}:{os.defpath}", "TENURE_ADDR": address}
    done = subprocess.run(["bash", "-c", script, line], env=environment, capture_output=True, text=True)
    assert "vmctl:" not in done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    "line, offers",
    [
        ("vmctl ten", "tenant"),
        ("vmctl -t acme gc ", "stats log run"),
        ("vmctl --addr unix:/a help token c", "create"),
        ("vmctl instance up", "upgrade"),
        ("vmctl logs --fo", "--follow"),
        ("vmctl run --set gc.p", "gc.pause_goal="),
        ("vmctl run --set allow_o", "allow_outbound="),
        ("vmctl run --set jit.tier=o", "optimized"),
        ("vmctl run ", ""),
        ("vmctl exec ", ""),
        ("vmctl --token-file missing exec ", ""),
    ],
)
def test_without_a_daemon(home, line, offers):
    assert complete(line, f"unix:{home}/none.sock") == offers


def test_names_come_from_the_daemon(daemon, vm):
    vm.CreateInstance(name="alice", module="probe")
    vm.SetVariable(name="KEY", value="secret")
    for bucket in ("prices", "$(id)"):
        vm.PutValue(bucket=bucket, key="k", value=b"v")
    expected = {
        "vmctl -t ": "acme default",
        "vmctl tenant show a": "acme",
        "vmctl token list d": "default",
        "vmctl exec ": "",
        "vmctl -t acme exec ": "probe",
        "vmctl --tenant=acme module rollback p": "probe",
        "vmctl -tacme route add / ": "probe",
        "vmctl -t acme route add ": "",
        "vmctl -t acme exec probe ": "",
        "vmctl -t acme exec -i ": "alice",
        "vmctl -t acme exec -i alice ": "",
        "vmctl -t acme exec -i bob --create ": "probe",
        "vmctl -t acme instance upgrade ": "alice",
        "vmctl -t acme instance upgrade --module ": "probe",
        "vmctl -t acme instance create ": "",
        "vmctl -t acme instance create bob ": "probe",
        "vmctl -t acme kv list ": "prices",
        "vmctl -t acme kv get prices ": "",
        "vmctl -t acme env unset ": "KEY",
        "vmctl -t acme help exec ": "",
    }
    assert {line: complete(line, daemon.address) for line in expected} == expected


@pytest.mark.parametrize("count, offers", [(1000, "t999"), (1001, "")])
def test_a_part_of_a_list_is_not_offered(start_daemon, count, offers):
    daemon = start_daemon(tenants={f"t{number:03}": {} for number in range(count)})
    assert complete("vmctl -t t999", daemon.address) == offers
    assert bool(complete("vmctl -t t00", daemon.address)) == bool(offers)
