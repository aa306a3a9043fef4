"""`make demo`, `make install`, `make deb`, the units, the manual pages and the example clients."""

import os
import re
import subprocess

import pytest
from example_clients import LANGUAGES, build_client, output
from harness import BUILD, ROOT, as_user, built_guest, free_port
from links import dead_links

CLIENTS = ROOT / "examples/clients"
CART = ROOT / "examples/demo/cart.wat"
NOBODY = 65534
UNPRIVILEGED = as_user("nobody")


def check_it_serves_an_ordinary_user(prefix, home, start_server):
    runtime = home / "run"
    runtime.mkdir(mode=0o700)
    if UNPRIVILEGED:
        os.chown(runtime, NOBODY, NOBODY)
    user = {"cwd": "/", "env": {"PATH": str(prefix / "bin"), "XDG_RUNTIME_DIR": str(runtime)}}
    cache = prefix / "share/tenure/examples/cache.wat"
    assert output(*UNPRIVILEGED, "vmctl", "run", cache, "--invoke", "fill", 1000, **user) == "1000\n"
    start_server(*UNPRIVILEGED, "tenured", **user)
    output(*UNPRIVILEGED, "vmctl", "--addr", f"unix:{runtime}/tenure/tenure.sock", "status", "--wait", "30s", **user)
    output(*UNPRIVILEGED, "vmctl", "compile", cache, **user)
    assert output(*UNPRIVILEGED, "vmctl", "exec", "cache", "fill", 7, **user) == "7\n"


def test_the_demo(make):
    shown = make("demo")
    busy, calm = re.findall(r"collections +young (\d+)", shown)
    assert int(busy) > int(calm) == 0
    assert re.search(r"\$ curl .*\nHello over HTTP!\n", shown)
    assert re.search(r"\$ kill -9 \d+\n\n\$ tenured .*\n\n\$ vmctl .* total\n750\n", shown)


def test_make_install(prefix, home, start_server):
    check_it_serves_an_ordinary_user(prefix, home, start_server)


def test_the_links_of_the_installed_manual(prefix):
    assert dead_links(list(prefix.glob("share/doc/tenure/*.md")), prefix) == []
    assert "/include/tenure/v1/vm.proto)" in (prefix / "share/doc/tenure/api.md").read_text()


def test_an_installation_under_home_stays_there(make, home, start_server):
    prefix = home / ".local"
    make("install", f"HOME={home}", f"PREFIX={prefix}")
    config, (unit,) = prefix / "etc/tenure/tenure.yaml", prefix.glob("**/systemd/*/*")
    for file in (config, unit, *prefix.glob("share/man/*/*")):
        assert not re.search("/run/|/var/", file.read_text()), file
    user = {"env": {"PATH": f"{prefix}/bin:{os.defpath}", "XDG_RUNTIME_DIR": home, "MANPATH": prefix / "share/man"}}
    assert output("systemd-analyze", "--user", "verify", unit, stderr=subprocess.STDOUT, **user) == ""
    config.write_text(config.read_text().replace(":9470", f":{free_port()}"))
    start_server(*re.search("^ExecStart=(.*)", unit.read_text(), re.M)[1].split(), **user)
    status = output("vmctl", "--addr", f"unix:{home}/tenure/tenure.sock", "status", "--wait", "30s", **user)
    assert f"store {prefix}/state/tenure\n" in status


def test_the_configuration_outlasts_install_and_uninstall(make, prefix):
    config = prefix / "etc/tenure/tenure.yaml"
    config.write_text("max_tenants: 3\n")
    make("install", f"PREFIX={prefix}")
    make("uninstall", f"PREFIX={prefix}")
    assert [path for path in prefix.rglob("*") if path.is_file()] == [config]
    assert config.read_text() == "max_tenants: 3\n"


def test_the_debian_package(make, home, start_server):
    make("deb")
    package = max(BUILD.glob("tenure_*.deb"), key=os.path.getmtime)
    home.chmod(0o755)
    output("dpkg-deb", "--extract", package, home / "root")
    assert "ExecStart=/usr/bin/tenured" in (home / "root/lib/systemd/system/tenure.service").read_text()
    depends = output("dpkg-deb", "--field", package, "Depends")
    programs = b"".join(path.read_bytes() for path in (home / "root/usr/bin").iterdir())
    for library in set(re.findall(rb"\0(lib[\w+-]+\.so\.\d+)\0", programs)):
        owner = output("dpkg-query", "--search", f"*/{os.uname().machine}-linux-gnu/{library.decode()}").split(":")[0]
        assert owner in depends
    # Outbound requests need these, and libcurl only recommends them.
    assert "ca-certificates" in depends
    check_it_serves_an_ordinary_user(home / "root/usr", home, start_server)


def test_systemd_accepts_the_units(prefix):
    units = sorted((prefix / "lib/systemd/system").iterdir())
    said = output("systemd-analyze", "verify", *units, stderr=subprocess.STDOUT, env={"MANPATH": prefix / "share/man"})
    assert said == ""
    output("systemd-analyze", "security", "--offline=true", "--threshold=20", units[0])


def system_calls_in(names):
    """Expands systemd's groups, such as @system-service."""
    calls = {name for name in names if not name.startswith("@")}
    for group in set(names) - calls:
        listing = re.sub("#.*", "", output("systemd-analyze", "syscall-filter", group, stderr=subprocess.DEVNULL))
        calls |= system_calls_in(listing.split()[1:])
    return calls


def test_the_unit_allows_all_that_a_worker_needs():
    unit = (ROOT / "systemd/tenure.service").read_text()
    (allowed,) = re.findall(r"^SystemCallFilter=([^~].*)", unit, re.M)
    assert unit.count("SystemCallFilter=") == 1
    needed = set(re.findall(r"SCMP_SYS\((\w+)\)", (ROOT / "worker/sandbox.c").read_text()))
    needed |= set(re.findall(r"SYS_(landlock_\w+)", (ROOT / "worker/landlock.c").read_text()))
    assert {"futex", "mmap", "landlock_restrict_self"} < needed
    assert needed - system_calls_in(allowed.split()) == set()
    # The daemon reads /proc/meminfo and its cgroup's files, and a worker's oom_score_adj is written.
    assert not re.search(r"^(ProcSubset|InaccessiblePaths|ReadOnlyPaths|ProtectProc=(?!invisible))", unit, re.M)


@pytest.mark.parametrize(
    "page, holds", [("vmctl", "--idle-timeout"), ("tenured", "SIGHUP"), ("tenure.yaml", "gc.pause_goal")]
)
def test_manual_pages(prefix, page, holds):
    done = subprocess.run(["man", "--warnings", "-M", prefix / "share/man", page], capture_output=True, text=True)
    assert done.stderr == "" and holds in done.stdout and not re.search("@[A-Z]+@", done.stdout)


def test_completion_in_other_shells(prefix):
    environment = {"PATH": f"{prefix}/bin:{os.defpath}", "HOME": prefix, "XDG_DATA_DIRS": prefix / "share"}
    fish = "complete -C 'vmctl token '"
    assert sorted(output("fish", "-c", fish, env=environment).split()) == ["create", "list", "revoke"]
    zsh = f"""fpath=({prefix}/share/zsh/site-functions); autoload _vmctl; compadd() {{ print -- ${{@:#-*}} }}
              words=(vmctl token '') CURRENT=3; _vmctl"""
    assert output("zsh", "-c", zsh, env=environment).split() == ["create", "list", "revoke"]


@pytest.mark.parametrize("language", LANGUAGES)
def test_example_clients(daemon, vm, prefix, home, language):
    program = build_client(CLIENTS, language, "cart", prefix, home)
    local = {"TENURE_ADDR": f"unix://{daemon.socket}", "TENURE_TENANT": "acme"}
    remote = {"TENURE_ADDR": daemon.tcp_address, "TENURE_TOKEN": daemon.admin().CreateToken(tenant="acme").secret}
    assert output(*program, CART, "alice", "first", 450, env=local) == "450 cents\n"
    daemon.restart()
    for _ in range(2):
        assert output(*program, CART, "alice", "second", 300, env=remote) == "750 cents\n"
    command = [*program, CART, "alice", "third", "1"]
    refused = subprocess.run(command, env={**remote, "TENURE_TOKEN": "wrong"}, capture_output=True, text=True)
    assert refused.returncode == 1 and "unauthenticated" in refused.stderr.lower()


def test_the_example_of_a_release(daemon, vm, prefix, home):
    program = build_client(CLIENTS, "python", "release", prefix, home)

    def release(version, text):
        # A custom section tells the versions apart.
        (home / "notes.wasm").write_bytes(built_guest("notes").read_bytes() + b"\0\2\1" + version)
        command = [*program, home / "notes.wasm", "/notes", "append", text]
        environment = {"TENURE_ADDR": daemon.address, "TENURE_TENANT": "acme"}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    assert release(b"1", '"hello"').stdout == '"hello"\n'
    vm.CreateInstance(name="kept", module="notes")
    assert release(b"2", '"hello"').returncode == 0
    assert release(b"3", '"!trap"').stderr.startswith("ABORTED")
    third, second, _ = vm.ListModuleVersions(name="notes").versions
    assert (third.current, second.current, second.instances) == (False, True, 1)
    assert vm.GetValue(bucket="releases", key="notes").value.decode() == second.digest
    assert (vm.ListRoutes().routes[0].prefix, vm.ListVariables().variables[0].name) == ("/notes", "RELEASE")


def test_the_kotlin_command_finds_its_library(prefix):
    assert f'sdk="{prefix}/share/tenure/kotlin"' in (prefix / "bin/tenure-kotlin").read_text()
    assert output(prefix / "bin/tenure-kotlin", "--help").startswith("Usage: tenure-kotlin")
    output("diff", "--recursive", "--exclude=tenure-kotlin", ROOT / "sdk/kotlin", prefix / "share/tenure/kotlin")
