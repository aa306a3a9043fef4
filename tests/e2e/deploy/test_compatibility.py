"""The new daemon with what 0.1.1 left behind: its state folder, vmctl, plug-in example and client examples."""

import hashlib
import json
import signal
import subprocess

import pytest
from example_clients import LANGUAGES, build_client, output
from harness import BIN, BUILD, Daemon, wait_until

SOURCE = BUILD / "0.1.1/source"
PREFIX = BUILD / "0.1.1/installed"
CACHE = PREFIX / "share/tenure/examples/cache.wat"
PROBE = SOURCE / "tests/e2e/guests/probe.wat"


class OldVmctl:
    def __init__(self, daemon):
        self.daemon = daemon
        self.lines = []

    def run(self, line, *words, token=""):
        self.lines.append(line)
        command = [PREFIX / "bin/vmctl", "--addr", self.daemon.address, *line.split(), *words]
        environment = {"TENURE_TENANT": "acme", "TENURE_TOKEN": token}
        return subprocess.run(command, env=environment, input="", capture_output=True, text=True, timeout=120)

    def __call__(self, line, *words, **options):
        done = self.run(line, *words, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def data(self, line, *words):
        return json.loads(self(line, *words, "-o", "json"))


def commands_of(vmctl):
    listing = vmctl("--help").split("Commands:\n")[1].split("\n\n")[0]
    return {line[:18].strip() for line in listing.splitlines()} - {""}


def description_of(vmctl):
    """All that the store holds."""
    tenants = {each["name"]: each for each in vmctl.data("tenant list")["tenants"]}
    facts = {(name, *setting) for name, tenant in tenants.items() for setting in tenant["settings"].items()}
    facts |= {(name, tenant["state"] == "suspended") for name, tenant in tenants.items()}
    facts |= {tuple(token.values()) for token in vmctl.data("token list")["tokens"]}
    return facts | {tuple(module.values()) for module in vmctl.data("module list")["modules"]}


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_the_state_folder(home, how):
    daemon = Daemon(home)
    daemon.command = [PREFIX / "bin/tenured"]
    vmctl = OldVmctl(daemon.start())
    try:
        vmctl("tenant create acme --set memory=64MiB --set gc.pause_goal=2ms --set max_instances=7")
        vmctl("tenant create idle")
        vmctl("tenant suspend idle")
        vmctl("compile --name cache", PROBE)
        vmctl("compile", CACHE)
        vmctl("compile", PROBE)
        kinds = ("acme --note déploiement", "acme --calls-only", "--all-tenants", "--operator", "acme")
        *tokens, revoked = [vmctl.data(f"token create {kind}") for kind in kinds]
        vmctl("token revoke", revoked["token"]["id"])
        before = description_of(vmctl)

        daemon.command = [BIN / "tenured"]
        daemon.restart(how)
        # Its default has been raised, as the changelog says.
        assert {fact[:2] for fact in before - description_of(vmctl)} == {
            ("default", "max_instances"),
            ("idle", "max_instances"),
        }
        assert [vmctl("exec cache fill 9", token=token["secret"]) for token in tokens] == ["9\n"] * 4
        assert "UNAUTHENTICATED" in vmctl.run("exec cache fill 9", token=revoked["secret"]).stderr
        assert "PERMISSION_DENIED" in vmctl.run("module list", token=tokens[1]["secret"]).stderr

        # The old modules serve the new features.
        vm = daemon.vm("acme")
        assert b"".join(chunk.source for chunk in vm.DownloadModule(name="cache")) == CACHE.read_bytes()
        assert vm.number("next", module="probe", instance="kept") == 1
        assert daemon.restart(signal.SIGKILL).vm("acme").number("next", instance="kept") == 2
    finally:
        daemon.stop()


def test_every_command_of_vmctl(daemon, home):
    vmctl = OldVmctl(daemon)
    vmctl("tenant create acme --set memory=64MiB")
    vmctl("tenant update acme --set timeout=none")
    assert "64MiB" in vmctl("tenant show acme") and "acme" in vmctl("tenant list")
    vmctl("tenant suspend acme")
    assert "FAILED_PRECONDITION" in vmctl.run("compile", CACHE).stderr
    vmctl("tenant resume acme")
    secret = vmctl("token create acme --note deploys").strip()
    assert "deploys" in vmctl("token list acme")

    vmctl("compile", CACHE, token=secret)
    vmctl("compile", PROBE)
    assert "cache" in vmctl("module list") and "fill" in vmctl("module show cache")
    assert vmctl("exec cache fill 1000") == "1000\n"
    assert "KEY=value" in vmctl("exec probe environment --env KEY=value")
    assert [vmctl.run(f"exec probe {call}").returncode for call in ("trap", "exit 3")] == [134, 3]
    wait_until(lambda: "unreachable" in vmctl("logs"))
    vmctl("instance create kept cache")
    assert [vmctl("exec --instance kept fill 5000") for _ in range(2)] == ["5000\n", "10000\n"]
    assert "kept" in vmctl("instance list")

    assert "collected" in vmctl("gc run") and "full 1" in vmctl("gc stats")
    wait_until(lambda: "full" in vmctl("gc log"))
    assert "entry" in vmctl("heap") and "table" in vmctl("heap --retainers entry")
    assert "ret" in vmctl("disasm cache fill") and "card" in vmctl("config")
    spinning = daemon.vm("acme").call("spin", future=True, deadline=None)
    wait_until(lambda: "spin" in vmctl("call list") and "spin" in vmctl("profile --duration 200ms"))
    assert vmctl("top --once").splitlines()[1].startswith("acme")
    vmctl("call cancel", str(daemon.running_calls()[0].id))
    assert spinning.code().name == "CANCELLED"

    assert f"pid {daemon.process.pid}" in vmctl("status") and "reloaded" in vmctl("reload")
    assert "answers" in vmctl("doctor")
    vmctl("backup", home / "backup.db")
    assert (home / "backup.db").read_bytes().startswith(b"SQLite format 3")
    vmctl("token revoke", vmctl.data("token list")["tokens"][0]["id"])
    assert "UNAUTHENTICATED" in vmctl.run("module list", token=secret).stderr
    vmctl("instance delete kept")
    vmctl("module delete cache")
    assert not vmctl.data("instance list")["instances"] and "cache" not in vmctl("module list")
    vmctl("tenant delete acme")
    assert "acme" not in vmctl("tenant list")

    untried = {name for name in commands_of(vmctl) if not any(line.startswith(name) for line in vmctl.lines)}
    # These do not talk to a running daemon.
    assert untried == {"run", "completion", "help"}


def test_the_plugin_example(home, start_daemon):
    example = SOURCE / "examples/plugin"
    output("cc", "-shared", "-fPIC", f"-I{PREFIX}/include", "-o", home / "old.so", example / "sha256.c", "-lcrypto")
    vmctl = OldVmctl(start_daemon(tenants={"acme": {"plugins": ["old.so"]}}))
    vmctl("compile", example / "digest.wat")
    vmctl("instance create kept digest")
    for target in ("digest", "--instance kept"):
        assert vmctl(f"exec {target} digest abc").strip() == hashlib.sha256(b"abc").hexdigest()


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_client_examples(daemon, vm, home, language):
    program = build_client(SOURCE / "examples/clients", language, "fill", PREFIX, home)
    local = {"TENURE_ADDR": f"unix://{daemon.socket}", "TENURE_TENANT": "acme"}
    remote = {"TENURE_ADDR": daemon.tcp_address, "TENURE_TOKEN": daemon.admin().CreateToken(tenant="acme").secret}
    for environment in (local, remote):
        assert output(*program, CACHE, 1000, env=environment) == "stored 1000 entries\n"
