"""vmctl against a daemon."""

import contextlib
import fcntl
import gzip
import json
import os
import pty
import re
import select
import signal
import socket
import sqlite3
import struct
import subprocess
import termios

import pytest
from harness import BIN, PROBE, WITH_SIGINT, built_guest, make_certificate, wait_until
from web import Site


def text(daemon, *args, **options):
    return daemon.vmctl(*args, **options).stdout.decode()


def data(daemon, *args):
    return json.loads(text(daemon, "-o", "json", *args))


def refusal(daemon, *args):
    done = daemon.vmctl(*args, check=False)
    assert (done.returncode, done.stdout) == (1, b"")
    return done.stderr.decode()


def row(table, first):
    return next(line.split() for line in table.splitlines() if line.split()[:1] == [first])


@contextlib.contextmanager
def in_background(daemon, *args, **options):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    with subprocess.Popen([*WITH_SIGINT, BIN / "vmctl", "--addr", daemon.address, *args], **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def spinning(daemon, vm):
    """A call that runs until the test ends."""
    daemon.vmctl("tenant", "update", "acme", "--set", "timeout=2m")
    with in_background(daemon, "-t", "acme", "exec", "probe", "spin") as process:
        wait_until(daemon.running_calls)
        yield process


def test_the_life_of_a_tenant(daemon):
    daemon.vmctl("tenant", "create", "acme", "--set", "memory=1g", "--set", "gc.pause_goal=2ms")
    assert "ALREADY_EXISTS" in refusal(daemon, "tenant", "create", "acme")
    assert row(text(daemon, "tenant", "list"), "acme")[:3] == ["acme", "idle", "1GiB"]
    daemon.vmctl("tenant", "update", "acme", "--unset", "memory", "--set", "cpu=0.5")
    settings = data(daemon, "tenant", "show", "acme")["settings"]
    assert (settings["memory"], settings["cpu"], settings["gc.pause_goal"]) == ("256MiB", "0.5", "2ms")
    daemon.vmctl("tenant", "suspend", "acme")
    assert "suspended" in refusal(daemon, "-t", "acme", "compile", PROBE)
    daemon.vmctl("tenant", "resume", "acme")
    daemon.vmctl("-t", "acme", "compile", PROBE)
    daemon.vmctl("tenant", "delete", "acme")
    assert "acme" in refusal(daemon, "tenant", "show", "acme")


def test_modules_and_instances(daemon):
    digest = data(daemon, "compile", PROBE)["digest"]
    assert digest[:12] in row(text(daemon, "module", "list"), "probe")
    assert text(daemon, "exec", "probe", "add", 2, -3) == "-1\n"
    identity = text(daemon, "instance", "create", "kept", "probe").strip()
    assert [text(daemon, "exec", "-i", "kept", "--instance-id", identity, "next") for _ in "12"] == ["1\n", "2\n"]
    assert "NOT_FOUND" in refusal(daemon, "exec", "-i", "kept", "--instance-id", "0" * len(identity), "next")
    assert row(text(daemon, "module", "show", "probe"), "add")[1] == "func"
    assert daemon.vmctl("exec", "-i", "kept", "trap", check=False).returncode == 134
    daemon.vmctl("exec", "-i", "kept", "exit", 0)
    assert "stopped:" in row(text(daemon, "instance", "list"), "kept")
    daemon.vmctl("instance", "delete", "kept")
    daemon.vmctl("module", "delete", "probe")
    assert data(daemon, "module", "list") == {"modules": []}


def test_a_module_larger_than_a_message_is_uploaded_in_pieces(daemon):
    daemon.vmctl("tenant", "create", "small", "--set", "max_message=128KiB", "--set", "max_module_size=4MiB")
    source = PROBE.read_bytes().ljust(4 << 20)
    daemon.vmctl("-t", "small", "compile", "-", "--name", "big", stdin=source)
    assert data(daemon, "-t", "small", "module", "list")["modules"][0]["size_bytes"] == len(source)
    assert "max_module_size" in refusal(daemon, "-t", "small", "compile", "/dev/zero")


def test_output_arrives_while_stdin_is_open(daemon, vm):
    with in_background(daemon, "-t", "acme", "exec", "probe", "echo", stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"ping\n")
        assert process.stdout.readline() == b"ping\n"
        process.stdin.close()
        assert process.wait(30) == 0


def test_tokens_over_tcp(daemon, vm, home, monkeypatch):
    secret = text(daemon, "token", "create", "acme", "--note", "for\x1b[2J deploys")
    assert re.fullmatch(r"\S+\n", secret)
    call = ["--addr", daemon.tcp_address, "exec", "probe", "add", 1, 2]
    assert "UNAUTHENTICATED" in refusal(daemon, *call)
    (home / "token").write_text(f"\ufeff# acme\r\n{secret.strip()}\r\n")
    assert text(daemon, "--token-file", home / "token", *call) == "3\n"
    listing = text(daemon, "token", "list")
    assert "\x1b" not in listing and secret.strip() not in listing
    token = data(daemon, "token", "list", "acme")["tokens"][0]
    with monkeypatch.context() as patch:
        patch.setenv("TENURE_TOKEN", secret.strip())
        assert text(daemon, *call) == "3\n"
    daemon.vmctl("token", "revoke", token["id"])
    assert "UNAUTHENTICATED" in refusal(daemon, "--token-file", home / "token", *call)


def test_tls_checks_both_ends(start_daemon, home):
    for name in ("server", "client"):
        make_certificate(home, name)
    daemon = start_daemon(tls={"cert_file": "server.crt", "key_file": "server.key", "client_ca_file": "client.crt"})
    (home / "token").write_text(text(daemon, "token", "create", "--operator"))
    remote = ["--addr", daemon.tcp_address, "--token-file", home / "token"]
    trust = ["--ca-file", home / "server.crt"]
    identity = ["--cert-file", home / "client.crt", "--key-file", home / "client.key"]
    daemon.vmctl(*remote, *trust, *identity, "--server-name", "tenure", "compile", PROBE)
    payload = os.urandom(3 << 20)
    assert daemon.vmctl(*remote, *trust, *identity, "exec", "probe", "echo", stdin=payload).stdout == payload
    for flags, said in [
        ([], "does it expect TLS?"),
        (identity, "self-signed certificate"),
        (trust, "certificate required"),
        ([*trust, *identity, "--server-name", "other"], "hostname mismatch"),
        (["--ca-file", home / "absent"], "No such file"),
    ]:
        assert said in refusal(daemon, *remote, *flags, "status")


def test_a_call_is_listed_and_cancelled(daemon, spinning):
    line = text(daemon, "call", "list").splitlines()[1].split()
    assert (line[1], line[2], line[-1]) == ("acme", "running", "spin")
    daemon.vmctl("call", "cancel", line[0])
    assert spinning.wait(30) == 1
    assert b"CANCELLED" in spinning.stderr.read()


def test_the_clients_deadline(daemon, vm):
    assert daemon.vmctl("-t", "acme", "--timeout", "50ms", "exec", "probe", "spin", check=False).returncode == 124


COMMIT_AT_END = """(module
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\\40\\00\\00\\00\\01\\00\\00\\00")
  (global $ends (mut i32) (i32.const 0))
  (func (export "ends") (result i32) (global.get $ends))
  (func $echo (export "echo")
    (loop $more
      (if (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)) (then (return)))
      (if (i32.load (i32.const 8)) (then
        (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
        (br $more))))
    (global.set $ends (i32.add (global.get $ends) (i32.const 1))))
  (func (export "echo_and_fail") (call $echo) (call $exit (i32.const 3))))"""


@pytest.mark.parametrize("how", ["end", "reset", "hangup", "timeout", "interrupt"])
def test_only_the_end_of_stdin_looks_like_one(daemon, vm, how):
    vm.Compile(name="commit", source=COMMIT_AT_END.encode())
    vm.CreateInstance(name="kept", module="commit")
    ours, theirs = pty.openpty() if how == "hangup" else (end.detach() for end in socket.socketpair())
    if how == "reset":
        os.write(theirs, b"closing a socket with this unread resets it")
    deadline = "2s" if how == "timeout" else "1m"
    words = ["-t", "acme", "--timeout", deadline, "exec", "-i", "kept", "echo"]
    with open(ours, "wb", 0) as feed, in_background(daemon, *words, stdin=theirs) as process:
        os.close(theirs)
        feed.write(b"a\n")
        assert process.stdout.read(2) == b"a\n"
        if how == "interrupt":
            process.send_signal(signal.SIGINT)
        elif how != "timeout":
            feed.close()
        assert process.wait(30) == {"end": 0, "timeout": 124, "interrupt": -signal.SIGINT}.get(how, 1)


def test_the_stdout_of_a_failed_call_is_printed_once(daemon, vm):
    vm.Compile(name="commit", source=COMMIT_AT_END.encode())
    words = ["-t", "acme", "exec", "commit", "echo_and_fail"]
    done = daemon.vmctl(*words, stdin=b"why\n", check=False)
    assert (done.returncode, done.stdout) == (3, b"why\n")
    assert json.loads(daemon.vmctl("-o", "json", *words, stdin=b"why\n", check=False).stdout)["stdout"] == "why\n"


def test_a_daemon_that_is_absent_or_dies(daemon, spinning, home):
    assert "is tenured running?" in refusal(daemon, "--addr", f"unix:{home}/absent", "status")
    daemon.restart(how=9)
    assert spinning.wait(30) == 1
    assert b"lost the connection" in spinning.stderr.read()


def test_gc_stats_run_and_log(daemon, vm):
    vm.CreateInstance(name="kept", module="probe")
    with in_background(daemon, "-t", "acme", "gc", "log", "--follow") as follower:
        assert "collected in" in text(daemon, "-t", "acme", "gc", "run")
        assert b" full " in follower.stdout.readline()
    assert data(daemon, "-t", "acme", "gc", "log")["kind"] == "full"
    assert data(daemon, "-t", "acme", "gc", "stats")["collections"]["full"] == 1
    assert re.search(r"collections +young 0, .*full 1", text(daemon, "-t", "acme", "gc", "stats"))


def test_logs_show_stderr_and_failures(daemon, vm):
    daemon.vmctl("-t", "acme", "exec", "probe", "trap", check=False)
    kinds = {line.split()[2] for line in text(daemon, "-t", "acme", "logs").splitlines()}
    assert {"stderr", "trap"} <= kinds


def test_heap_shows_what_is_kept_and_by_what(daemon, vm):
    vm.CreateInstance(name="kept", module="probe")
    vm.call("keep", 4096, instance="kept")
    largest = data(daemon, "-t", "acme", "heap")["types"][0]
    assert largest["bytes"] > 3 << 20
    shown = text(daemon, "-t", "acme", "heap")
    assert largest["name"] in shown and re.search(r"^ +\d+ [.eso]*[ESO]+", shown, re.M)
    assert "(root)\n  -> node\n" in text(daemon, "-t", "acme", "heap", "--retainers", largest["name"])


def test_profile_in_each_format(daemon, spinning, home):
    files = ["--pprof", home / "cpu.pb.gz", "--folded", home / "cpu.folded"]
    summary = text(daemon, "-t", "acme", "profile", "-d", "1s", *files)
    assert re.search(r"100% +100% +spin", summary)
    assert (home / "cpu.folded").read_text() == f"spin {summary.split()[0]}\n"
    assert b"spin" in gzip.decompress((home / "cpu.pb.gz").read_bytes())


def test_disasm_and_config(daemon, vm):
    vm.call("churn", 1)
    listing = text(daemon, "-t", "acme", "disasm", "probe", "churn")
    assert re.search(r"; .*barrier", listing) and re.search(r"; .*safepoint", listing) and " ret" in listing
    assert data(daemon, "-t", "acme", "disasm")["code"][0]["instructions"]
    assert row(text(daemon, "-t", "acme", "config"), "cpu")[1:] == ["architecture", os.uname().machine]


def test_inspection_shows_the_code_that_durable_instances_run(daemon, vm):
    vm.call("next", module="probe", instance="kept")
    assert {function.name: function.tier for function in vm.GetModule(name="probe").functions}["next"] == "baseline"
    vm.Compile(name="probe", source=PROBE.read_bytes() + b" ")
    assert {function.tier for function in vm.GetModule(name="probe").functions} == {"none"}


def test_top_puts_the_busy_tenant_first(daemon, spinning):
    daemon.add_tenant("aaa")
    daemon.vmctl("tenant", "suspend", "aaa")
    table = text(daemon, "top").splitlines()
    assert table[1].startswith("acme ") and table[2].startswith("aaa (suspended)")
    assert data(daemon, "top")["tenants"][0]["cpu_cores"] > 0


def test_one_table_of_top_does_not_wrap(daemon):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 10, 80, 0, 0))
    with in_background(daemon, "top", "--once", "--interval", "1ms", stdout=theirs) as process:
        assert process.wait(30) == 0
    table = b""
    while b"default" not in table:
        table += os.read(ours, 65536)
    assert 60 < len(table.splitlines()[0]) <= 80 and "JIT" in text(daemon, "top", "--interval", "1ms")
    os.close(ours)
    os.close(theirs)


def test_top_and_stats_count_http_buckets_and_commits(start_daemon):
    site = Site(start_daemon, {"modules": {"proxy": str(built_guest("proxy"))}, "routes": {"/": "proxy"}})
    site.vm.Compile(name="probe", source=PROBE.read_bytes())

    def work():
        assert site.request().status == 200
        # Nothing is allowed, so nothing is dialled.
        assert site.request(headers={"X-To": site.daemon.metrics_address}).status >= 550
        site.vm.PutValue(key="k", value=b"v")
        site.vm.call("next", module="probe", instance="kept")

    work()
    stats = site.vm.GetGcStats()
    assert (dict(stats.http_requests), dict(stats.outbound_requests)) == ({"200": 1, "5xx": 1}, {"denied": 1})
    assert stats.stored_bytes == site.vm.GetLimits().used["max_state"] > 0
    assert stats.stored_limit_bytes == site.daemon.metric("tenure_state_limit_bytes") == 4 << 30
    shown = text(site.daemon, "-t", "acme", "gc", "stats")
    assert row(shown, "http")[2:] == ["200", "1,", "5xx", "1"] and row(shown, "stored")[-2:] == ["rollbacks", "0"]

    def top_sees_it_all():
        with in_background(site.daemon, "-o", "json", "top", stdout=subprocess.PIPE) as process:
            while process.poll() is None:
                work()
            (rates,) = json.load(process.stdout)["tenants"]
        kinds = ["http_errors", "outbound_requests", "bucket_operations", "commits"]
        return all(0 < rates[f"{kind}_per_second"] < rates["http_requests_per_second"] for kind in kinds)

    wait_until(top_sees_it_all)


@pytest.mark.parametrize("columns, is_whole", [(40, False), (200, True)])
def test_top_fits_its_terminal(daemon, vm, columns, is_whole):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 10, columns, 0, 0))
    with in_background(daemon, "top", stdin=theirs, stdout=theirs, env={"TERM": "xterm"}) as process:
        screen = b""
        while b"default" not in screen:
            assert select.select([ours], [], [], 30)[0]
            screen += os.read(ours, 65536)
        os.write(ours, b"q")
        assert process.wait(30) == 0
    assert b"CALLS/s" in screen and (b"CARDS" in screen) == is_whole
    assert termios.tcgetattr(theirs)[3] & termios.ECHO
    os.close(ours)
    os.close(theirs)


def test_a_backup_is_private_and_a_failed_one_changes_nothing(daemon, vm, home):
    target = home / "copy.db"
    daemon.vmctl("backup", target)
    assert target.stat().st_mode & 0o777 == 0o600
    with contextlib.closing(sqlite3.connect(target)) as copy:
        assert copy.execute("pragma integrity_check").fetchone() == ("ok",)
    before = target.read_bytes()
    refusal(daemon, "--addr", daemon.tcp_address, "backup", target)
    assert target.read_bytes() == before and not list(home.glob("*partial*"))


def test_status_can_wait_for_a_daemon(daemon):
    daemon.stop()
    assert "is tenured running?" in refusal(daemon, "status", "--wait", "50ms")
    with in_background(daemon, "status", "--wait", "1m", stdout=subprocess.PIPE) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        daemon.configure(http=["http://127.0.0.1:0"])
        daemon.start()
        assert process.wait(60) == 0
        assert f"serving {daemon.admin().GetDaemon().http_addresses[0]}\n" in process.stdout.read().decode()


def test_all_instances_of_a_module_are_upgraded_but_those_that_cannot_be(daemon, vm):
    notes = built_guest("notes").read_bytes()
    vm.Compile(name="notes", source=notes)
    for name in ("a", "b", "c"):
        daemon.vmctl("-t", "acme", "exec", "-i", name, "--create", "notes", "append", name)
    vm.CreateInstance(name="cache", module="notes", volatile=True)
    vm.CreateInstance(name="other", module="probe")
    # This version has no tenure-save.
    vm.Compile(name="notes", source=PROBE.read_bytes())
    vm.CreateInstance(name="b-stuck", module="notes")
    digest = vm.Compile(name="notes", source=notes + b"\0\2\1x").digest

    upgrade = ["-t", "acme", "instance", "upgrade", "--module", "notes"]
    done = daemon.vmctl(*upgrade, check=False)
    assert done.returncode == 1 and re.match(rb"vmctl: b-stuck: .*tenure-save.*\nvmctl: 1 of 4 instances", done.stderr)
    assert [each.name for each in vm.ListInstances().instances if each.digest == digest] == ["a", "b", "c"]
    assert text(daemon, "-t", "acme", "exec", "-i", "c", "append", "d") == '"cd"\n'
    vm.DeleteInstance(name="b-stuck")
    assert text(daemon, *upgrade) == "no instance of notes needs an upgrade\n"
    assert 'no module "none"' in refusal(daemon, *upgrade[:-1], "none")
    assert {daemon.vmctl(*words, check=False).returncode for words in (upgrade[:-2], [*upgrade, "a"])} == {2}


def test_doctor_warns_of_a_daemon_that_keeps_nothing(start_daemon):
    daemon = start_daemon(state_dir=None, http=["http://127.0.0.1:0"])
    checks = {check["name"]: check for check in data(daemon, "doctor")["checks"]}
    assert checks["store"]["verdict"] == "warning" and "fleet" not in checks
    assert checks["http"]["detail"] == daemon.admin().GetDaemon().http_addresses[0]


def test_doctor_notices_a_library_that_does_not_load(daemon, home):
    (home / "libcurl.so.4").write_text("damaged")
    command = [BIN / "vmctl", "--addr", daemon.address, "doctor"]
    assert b"ok       outbound requests: libcurl " in subprocess.check_output(command)
    assert b"warning  outbound requests: " in subprocess.check_output(command, env={"LD_LIBRARY_PATH": home})


def test_status_reload_and_doctor(daemon):
    assert data(daemon, "status")["pid"] == daemon.process.pid
    daemon.configure(tenants={"a": {"memroy": "1G"}})
    assert 'the nearest is "memory"' in refusal(daemon, "reload")
    daemon.configure(tenants={"a": {}})
    assert data(daemon, "reload") == {"tenants": 1}
    verdicts = {check["name"]: check["verdict"] for check in data(daemon, "doctor")["checks"]}
    assert {verdicts[name] for name in ("daemon", "store", "trial guest")} == {"ok"}
    limited = ["prlimit", "--fsize=1000000", BIN / "vmctl", "--addr", daemon.address, "doctor"]
    assert b"warning  file size: at most" in subprocess.run(limited, capture_output=True).stdout


@pytest.mark.parametrize(
    ("words", "fragment"),
    [
        ("-o json status --bogus", "unknown flag --bogus"),
        ("status --bogus --worse -o json", "unknown flag --bogus"),
        ("status --tls=yes -ojson", "--tls takes no value"),
        ("-o json status --tenant", "--tenant lacks"),
    ],
)
def test_a_wrong_flag_is_reported_as_json_wherever_that_is_asked_for(words, fragment):
    done = subprocess.run([BIN / "vmctl", *words.split()], capture_output=True, text=True, timeout=30)
    assert done.returncode == 2 and fragment in json.loads(done.stderr)["error"]["message"]
