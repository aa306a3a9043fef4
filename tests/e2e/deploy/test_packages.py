"""`make demo`, `make install`, `make deb`, the units, the manual pages and the example clients."""

import os
import re
import shutil
import subprocess

import pytest
from harness import BUILD, ROOT, wait_until

CLIENTS = ROOT / "examples/clients"
CACHE = ROOT / "examples/demo/cache.wat"
NOBODY = 65534
UNPRIVILEGED = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


def output(*words, **options):
    return subprocess.check_output(list(map(str, words)), stdin=subprocess.DEVNULL, text=True, **options)


def check_it_serves_an_ordinary_user(prefix, home, start_server):
    runtime = home / "run"
    runtime.mkdir(mode=0o700)
    if UNPRIVILEGED:
        os.chown(runtime, NOBODY, NOBODY)
    user = {"cwd": "/", "env": {"PATH": str(prefix / "bin"), "XDG_RUNTIME_DIR": str(runtime)}, **UNPRIVILEGED}
    cache = prefix / "share/tenure/examples/cache.wat"
    assert output("vmctl", "run", cache, "--invoke", "fill", 1000, **user) == "1000\n"
    start_server("tenured", **user)
    wait_until(lambda: subprocess.run(["vmctl", "status"], capture_output=True, **user).returncode == 0)
    output("vmctl", "compile", cache, **user)
    assert output("vmctl", "exec", "cache", "fill", 7, **user) == "7\n"


def test_the_demo_shows_one_tenant_collecting_and_the_other_not(make):
    busy, calm = re.findall(r"collections +young (\d+)", make("demo"))
    assert int(busy) > int(calm) == 0


def test_make_install(prefix, home, start_server):
    check_it_serves_an_ordinary_user(prefix, home, start_server)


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


def build_c(folder, prefix):
    flags = output("pkg-config", "--cflags", "--libs", "tenure", env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"})
    output("cc", "-Wall", "-Wextra", "-Werror", "fill.c", *flags.split(), "-o", "fill", cwd=folder)
    return [folder / "fill"]


def build_python(folder, prefix):
    output("protoc", "-I", prefix / "include/tenure/v1", "--python_out=.", "vm.proto", cwd=folder)
    return ["/usr/bin/python3", folder / "fill.py"]


def build_go(folder, prefix):
    """With Debian's grpc-go, so that nothing is downloaded."""
    output("protoc", "-I", prefix / "include", "--go_out=.", "--go-grpc_out=.", "tenure/v1/vm.proto", cwd=folder)
    offline = {"GO111MODULE": "off", "CGO_ENABLED": "0", "GOPATH": f"{folder.parents[1]}:/usr/share/gocode"}
    output("go", "build", "-trimpath", "-o", "fill", ".", cwd=folder, env={**os.environ, **offline})
    return [folder / "fill"]


@pytest.mark.parametrize("language, build", [("c", build_c), ("python", build_python), ("go", build_go)])
def test_example_clients(daemon, vm, prefix, home, language, build):
    command = [*build(shutil.copytree(CLIENTS / language, home / "src/fill"), prefix), CACHE, "1000"]
    local = {"TENURE_ADDR": f"unix://{daemon.socket}", "TENURE_TENANT": "acme"}
    remote = {"TENURE_ADDR": daemon.tcp_address, "TENURE_TOKEN": daemon.admin().CreateToken(tenant="acme").secret}
    for environment in (local, remote):
        assert output(*command, env=environment) == "stored 1000 entries\n"
    refused = subprocess.run(command, env={**remote, "TENURE_TOKEN": "wrong"}, capture_output=True, text=True)
    assert refused.returncode == 1 and "unauthenticated" in refused.stderr.lower()


def test_the_kotlin_command_finds_its_library(prefix):
    assert f'sdk="{prefix}/share/tenure/kotlin"' in (prefix / "bin/tenure-kotlin").read_text()
    assert output(prefix / "bin/tenure-kotlin", "--help").startswith("Usage: tenure-kotlin")
    output("diff", "--recursive", "--exclude=tenure-kotlin", ROOT / "sdk/kotlin", prefix / "share/tenure/kotlin")
