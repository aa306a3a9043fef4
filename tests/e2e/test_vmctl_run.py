"""`vmctl run`, and the command line as far as it needs no daemon."""

import json
import os
import pty
import select
import signal
import subprocess

import pytest
from harness import BIN, PROBE, WITH_SIGINT, children_of, is_alive, wait_until

VMCTL = BIN / "vmctl"
VALUES = """(module
  (type $bytes (array (mut i8)))
  (func (export "numbers") (param i32 i64 f32 f64) (result i32 i64 f32 f64)
    (local.get 0) (local.get 1) (local.get 2) (local.get 3))
  (func (export "bytes") (param (ref null $bytes)) (result (ref null $bytes)) (local.get 0))
  (func (export "vector") (param v128) (result v128) (local.get 0))
  (func $"\\1b[2Jgone" (export "evil") (unreachable)))"""


def vmctl(*args, stdin=b"", **options):
    return subprocess.run([VMCTL, *map(str, args)], input=stdin, capture_output=True, timeout=120, **options)


def invoke(function, *args, module=PROBE, **options):
    return vmctl("run", module, "--invoke", function, *args, **options)


@pytest.fixture
def values(home):
    path = home / "my values (1).wat"
    path.write_text(VALUES)
    return path


def test_stdio_passes_through_unchanged():
    data = os.urandom(12 << 20)
    done = invoke("echo", stdin=data)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout == data
    assert invoke("warn").stderr.endswith(b"\n")
    assert invoke("echo", "--no-stdin", stdin=b"unread").stdout == b""


def test_the_guest_sees_only_the_environment_that_it_is_given():
    done = invoke("environment", "--env", "A=b=c", "-e", "PASSED", env={"PASSED": "on", "SECRET": "kept"})
    assert b"A=b=c" in done.stdout and b"PASSED=on" in done.stdout and b"SECRET" not in done.stdout


def test_results_come_back_as_the_arguments_were_written(values):
    for function, words in [
        ("numbers", ["-1", "-9223372036854775808", "0.1", "-inf"]),
        ("numbers", ["2147483647", "0", "1e+30", "5e-324"]),
        ("bytes", ["null"]),
        ("vector", ["000102030405060708090a0b0c0d0e0f"]),
    ]:
        assert invoke(function, *words, module=values).stdout.decode().split() == words
    assert invoke("bytes", "data:a b", module=values).stdout == b"a b\n"
    assert invoke("bytes", f"@{values}", module=values).stdout == VALUES.encode() + b"\n"


@pytest.mark.parametrize(
    "args, code, said",
    [
        (["exit", 0], 0, ""),
        (["exit", 7], 7, ""),
        (["exit", 256], 1, ""),
        (["trap"], 134, "at crash"),
        (["throw"], 134, "exception"),
        (["recurse"], 134, " times\n"),
        (["spin", "--set", "timeout=50ms"], 124, "DEADLINE_EXCEEDED"),
        (["hog", "--set", "memory=16MiB"], 1, "memory"),
        (["add", 1], 1, "add"),
        (["absent"], 1, "absent"),
    ],
)
def test_exit_codes(args, code, said):
    done = invoke(*args)
    assert done.returncode == code
    assert said in done.stderr.decode() if said else done.stderr == b""


@pytest.mark.parametrize(
    "args, said",
    [
        (["rnu"], "did you mean run?"),
        (["tenant"], "one of: create, update"),
        (["tenant", "create"], "expected: vmctl tenant create NAME"),
        (["tenant", "list", "extra"], 'unexpected "extra"'),
        (["tenant", "list", "--folow"], "did you mean --follow?"),
        (["tenant", "list", "--follow"], "takes no --follow"),
        (["run", "a.wasm", "--size"], 'go after "--"'),
        (["run", "a.wasm", "--set", "memroy=1G"], 'the nearest is "memory"'),
        (["run", "a.wasm", "--set"], "lacks its KEY=VALUE"),
        (["-o", "yaml", "status"], "text or json"),
        (["-t", "", "module", "list"], "is empty"),
        (["--addr", "nowhere", "status"], "unix:PATH or HOST:PORT"),
        (["--timeout", "5", "status"], "a duration"),
        (["gc", "run", "ful"], "young, mixed, mark or full"),
        (["compile", "-"], "choose one with --name"),
        (["token", "create", "acme", "--operator"], "exactly one"),
    ],
)
def test_wrong_usage_is_explained(args, said):
    done = vmctl(*args)
    assert (done.returncode, done.stdout) == (2, b"")
    assert said in done.stderr.decode()


def test_a_bad_file_is_named_with_the_place_in_it(home):
    (home / "bad.wat").write_text("(module\n  (func i32.bad))")
    (home / "empty.wasm").touch()
    for name, said in [("bad.wat", "2"), ("empty.wasm", "empty"), ("absent", "No such file"), (".", "directory")]:
        done = vmctl("run", name, cwd=home)
        assert done.returncode == 1
        assert said in done.stderr.decode().split(f"{name}:", 1)[1]


def test_names_from_a_guest_cannot_steer_the_terminal(values):
    done = invoke("evil", module=values)
    assert b"\x1b" not in done.stderr and b"gone" in done.stderr


def test_json_holds_output_results_and_failures():
    reply = json.loads(invoke("add", 2, 3, "-o", "json").stdout)
    assert reply["results"] == [{"i32": 5}] and len(reply["digest"]) == 64
    assert json.loads(invoke("echo", "-ojson", stdin=b"\xff").stdout)["stdout_base64"] == "/w=="
    error = json.loads(invoke("trap", "--output=json").stderr)["error"]
    assert (error["code"], error["fault"]["backtrace"][0]["function"]) == ("ABORTED", "crash")


def test_stats_go_to_stderr():
    done = invoke("add", 1, 2, "--stats")
    assert done.stdout == b"3\n" and b"collections" in done.stderr and b"CPU" in done.stderr


def test_a_module_may_come_from_a_pipe():
    assert invoke("add", 1, 2, module="-", stdin=PROBE.read_bytes()).stdout == b"3\n"


def test_closed_and_full_stdio():
    def shell(redirection):
        return subprocess.run(["sh", "-c", f'"$0" run "$1" {redirection}', VMCTL, PROBE], capture_output=True)

    assert shell("<&-").returncode == 0
    for redirection in (">&-", ">/dev/full"):
        done = shell(redirection)
        assert done.returncode == 1 and b"cannot write to stdout" in done.stderr


def test_a_non_blocking_stdout_is_waited_for():
    ours, theirs = os.pipe()
    os.set_blocking(theirs, False)
    with subprocess.Popen([VMCTL, "run", "-n", PROBE, "--invoke", "flood"], stdout=theirs) as process:
        os.close(theirs)
        with open(ours, "rb", buffering=0) as reader:
            assert all(reader.read(512) for _ in range(8192))
        assert process.wait(30) == 141


def test_a_slow_upload_shows_progress_on_a_terminal():
    ours, theirs = pty.openpty()
    with subprocess.Popen([VMCTL, "run", "-"], stdin=subprocess.PIPE, stderr=theirs, bufsize=0) as process:
        wait_until(lambda: process.stdin.write(b" ") and select.select([ours], [], [], 0)[0])
        assert os.read(ours, 100).startswith(b"\ruploading: ")
        process.communicate(b'(module (func (export "_start")))')
    assert process.returncode == 0
    os.close(ours)
    os.close(theirs)


def descendants_of(pid):
    return [each for child in children_of(pid) for each in (child, *descendants_of(child))]


@pytest.mark.parametrize("how", [None, signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_is_left_behind(how):
    """None stands for a reader that leaves."""
    command = [*WITH_SIGINT, VMCTL, "run", "-n", PROBE, "--invoke", "flood"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.read(1)
        family = descendants_of(process.pid)
        process.send_signal(how) if how else process.stdout.close()
        assert process.wait(30) == (-how if how else 141)
    assert len(family) >= 2
    wait_until(lambda: not any(map(is_alive, family)), 30 if how == signal.SIGKILL else 0)


def test_every_command_has_help_with_examples():
    listing = vmctl("--help").stdout.decode().split("Commands:\n")[1].split("\n\n")[0]
    names = [line[:18].strip() for line in listing.splitlines() if line[:18].strip()]
    assert "tenant create" in names
    for name in names:
        page = vmctl(*name.split(), "--help").stdout.decode()
        assert page.startswith(f"Usage: vmctl {name}") and name in page.split("Examples:")[1]
    assert vmctl("--version").stdout.split()[1] == subprocess.check_output([BIN / "tenured", "--version"]).split()[1]
