"""The example plug-in, inside a sandboxed worker."""

import hashlib
import shutil
import subprocess

import pytest
from api import ROOT
from harness import BIN, BUILD

PLUGIN = BUILD / "examples/plugin/sha256.so"
GUEST = ROOT / "examples/plugin/digest.wat"


def test_only_the_tenant_that_names_a_plugin_can_import_from_it(home, start_daemon):
    shutil.copy(PLUGIN, home)
    daemon = start_daemon(tenants={"acme": {"plugins": ["sha256.so"]}, "other": {}})
    acme = daemon.vm("acme")
    acme.Compile(name="digest", source=GUEST.read_bytes())
    for data in (b"", b"abc", bytes(range(256)) * 12_000):
        [result] = acme.Execute(module="digest", function="digest", args=[{"data": data}]).results
        assert result.data.decode() == hashlib.sha256(data).hexdigest()

    refused = daemon.vmctl("-t", "other", "compile", GUEST, check=False)
    assert refused.returncode == 1
    assert b"of_array" in refused.stderr


@pytest.mark.parametrize("path", [PLUGIN, PLUGIN.name])
def test_vmctl_run_loads_a_plugin_by_any_path(path):
    command = [BIN / "vmctl", "run", "--set", f"plugins={path}", "--invoke", "digest", GUEST, "--", "abc"]
    done = subprocess.run(command, cwd=PLUGIN.parent, capture_output=True, text=True, timeout=60)
    assert (done.stderr, done.stdout) == ("", hashlib.sha256(b"abc").hexdigest() + "\n")
