"""--dir: folders that go with a call and get its changes, and those that are stored with a module."""

import json
import os
import random
import shutil
import sqlite3
import subprocess

import pytest
from api import fails
from harness import BIN, built_guest

SCRIPT = built_guest("files")


def words_of(*commands):
    return [word for command in commands for word in [*command.split(), "", ""][:3]]


def command_line(folder, *commands):
    return [BIN / "vmctl", "run", SCRIPT, "--dir", folder, "--", *words_of(*commands)]


def run(folder, *commands, suffix=""):
    line = command_line(f"{folder}::/d{suffix}", *commands)
    return subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)


def failures(output):
    """The names of the commands that have failed."""
    return [line.partition(":")[0] for line in output.splitlines()]


def tree(folder):
    """Each path's contents, None for a directory, or a link's target as a list."""
    found = {}
    for parent, directories, files in os.walk(folder):
        for path in (folder / parent / name for name in directories + files):
            contents = [os.readlink(path)] if path.is_symlink() else None if path.is_dir() else path.read_text()
            found[str(path.relative_to(folder))] = contents
    return found


@pytest.fixture
def folder(home):
    (home / "data/sub").mkdir(parents=True)
    (home / "data/a").write_text("one")
    (home / "data/sub/b").write_text("two")
    return home / "data"


def test_changes_come_back_and_files_keep_their_modes(folder):
    (folder / "a").chmod(0o777)
    (folder / "sub/b").chmod(0o700)
    os.link(folder / "a", folder.parent / "other name")
    done = run(folder, "append /d/a !", "rename /d/sub /d/moved", "symlink moved/b /d/link", "touch /d/moved/b 1000")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert tree(folder) == {"a": "one!", "moved": None, "moved/b": "two", "link": ["moved/b"]}
    assert [(folder / name).stat().st_mode & 0o777 for name in ("a", "moved/b")] == [0o777, 0o700]
    assert (folder / "moved/b").stat().st_mtime == 1000
    assert (folder.parent / "other name").read_text() == "one"


@pytest.mark.parametrize("end, code, contents", [("exit with 3", 3, "new"), ("trap", 134, "one")])
def test_changes_are_applied_after_an_exit_but_not_after_a_trap(folder, end, code, contents):
    assert run(folder, "write /d/a new", end).returncode == code
    assert (folder / "a").read_text() == contents


def test_a_read_only_folder_and_a_relative_one(folder):
    assert run(folder, "write /d/a new", "copy /d/a", suffix=":ro").stdout == "write: Read-only file system\none"
    subprocess.run(command_line(".", "copy sub/b c"), cwd=folder, stdin=subprocess.DEVNULL, check=True)
    assert tree(folder) == {"a": "one", "sub": None, "sub/b": "two", "c": "two"}


def test_no_path_or_link_leads_outside(folder, home):
    (home / "secret").write_text("hidden")
    (folder / "up").symlink_to(home)
    (folder / "back").symlink_to("..")
    os.mkfifo(folder / "sub/pipe")
    done = run(folder, "copy /d/up/secret", "copy /d/back/secret", "write /d/../secret x", "copy /d/sub/pipe")
    assert failures(done.stdout) == ["copy", "copy", "write", "copy"]
    done = run(folder, "symlink up/secret /d/bait")
    assert done.returncode == 1 and "leads outside" in done.stderr and not (folder / "bait").is_symlink()
    assert (home / "secret").read_text() == "hidden"


def test_a_guests_output_is_shown_as_json_even_if_its_changes_are_refused(folder):
    (folder / "up").symlink_to("..")
    line = command_line(f"{folder}::/d", "copy /d/a", "symlink up /d/bait")
    done = subprocess.run([line[0], "-o", "json", *line[1:]], stdin=subprocess.DEVNULL, capture_output=True)
    assert json.loads(done.stdout)["stdout"] == "one" and "saved in" in json.loads(done.stderr)["error"]["message"]


def run_with_a_change_meanwhile(folder, change, *commands):
    line = command_line(f"{folder}::/d", *commands, "pause")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(line, text=True, **pipes) as process:
        assert process.stdout.readline() == "paused\n"
        change()
        errors = process.communicate("x", timeout=120)[1]
    return process.returncode, errors


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: (folder / "a").write_text("ONE"),
        lambda folder: (folder / "a").unlink(),
        lambda folder: (folder / "new").write_text("theirs"),
        lambda folder: (folder / "sub/b").write_text("TWO"),
        lambda folder: (folder / "sub/added").touch(),
    ],
)
def test_work_that_conflicts_with_the_hosts_is_saved_beside_the_folder(folder, home, change):
    as_changed = {}

    def change_and_remember():
        change(folder)
        as_changed.update(tree(folder))

    commands = "write /d/a ours", "write /d/new ours", "remove /d/sub/b", "remove /d/sub"
    code, errors = run_with_a_change_meanwhile(folder, change_and_remember, *commands)
    (saved,) = home.glob("data.changes-*")
    assert code == 1 and "has changed on the host" in errors and str(saved) in errors
    assert tree(folder) == as_changed
    assert tree(saved) == {"files": None, "files/a": "ours", "files/new": "ours", "removed": "sub\n"}


def test_the_host_may_change_other_files_meanwhile(folder):
    assert run_with_a_change_meanwhile(folder, lambda: (folder / "sub/b").write_text("2"), "write /d/a 1") == (0, "")
    assert tree(folder) == {"a": "1", "sub": None, "sub/b": "2"}


def do_natively(folder, command, first, second):
    path = folder / first
    actions = {
        "write": lambda: path.write_text(second),
        "mkdir": path.mkdir,
        "remove": path.rmdir if path.is_dir() and not path.is_symlink() else path.unlink,
        "rename": lambda: path.rename(folder / second),
        "symlink": lambda: path.symlink_to(second),
    }
    try:
        actions[command]()
    except OSError:
        return False
    return True


@pytest.mark.parametrize("seed", range(4))
def test_random_commands_leave_a_folder_as_the_system_would(folder, home, seed):
    rng = random.Random(seed)

    def any_path():
        return "/".join(rng.choice(["a", "b", "sub", "sub.x"]) for _ in range(rng.randint(1, 3)))

    twin = shutil.copytree(folder, home / "twin")
    for turn in range(10):
        commands, failed = [], []
        for step in range(40):
            command = rng.choice(["write", "mkdir", "mkdir", "remove", "remove", "rename", "rename", "symlink"])
            first, second = any_path(), f"{turn}.{step}" if command == "write" else any_path()
            if not do_natively(twin, command, first, second):
                failed.append(command)
            operands = {"rename": f"/d/{first} /d/{second}", "symlink": f"{second} /d/{first}"}
            commands.append(f"{command} {operands.get(command, f'/d/{first} {second}')}")
        done = run(folder, *commands)
        assert (failures(done.stdout), done.stderr) == (failed, "")
        assert tree(folder) == tree(twin)


def test_a_wrong_folder_is_named(folder, daemon):
    def refusal(*args):
        done = daemon.vmctl(*args, check=False)
        return done.returncode, done.stderr.decode()

    for args, code, message in [
        (["--dir", folder / "none"], 1, "none: No such file"),
        (["--dir", folder / "a"], 1, "Not a directory"),
        (["--dir", f"{folder}::"], 2, "expected HOST[::GUEST][:ro]"),
        (["--dir", f"{folder}::/d", "--dir", f"{folder}::/d:ro"], 2, 'two folders would be at "/d"'),
        (["--dir", folder, "--instance", "kept"], 2, "for a fresh instance"),
    ]:
        found = refusal("exec", "script", *args)
        assert found[0] == code and message in found[1]
    (folder / os.fsdecode(b"\xff")).touch()
    assert "is not UTF-8" in refusal("exec", "script", "--dir", folder)[1]
    (folder / os.fsdecode(b"\xff")).unlink()
    with open(folder / "huge", "wb") as huge:
        huge.truncate(4 << 30)
    assert "more than 4GiB" in refusal("exec", "script", "--dir", folder)[1]


def call(daemon, *args, commands):
    return daemon.vmctl("-t", "acme", "exec", "script", *args, "--", *words_of(*commands)).stdout.decode()


def test_a_stored_folder_outlasts_a_restart_and_goes_with_its_module(folder, home, start_daemon):
    daemon = start_daemon(state_dir="state")
    daemon.add_tenant("acme")
    large = random.Random(1).randbytes(9 << 20)
    (folder / "large").write_bytes(large)
    (home / "out").mkdir()
    daemon.vmctl("-t", "acme", "compile", SCRIPT, "--name", "script", "--dir", f"{folder}::/lib")
    assert call(daemon, commands=["write /lib/a new", "copy /lib/a"]) == "new"
    daemon.restart()
    call(daemon, "--dir", f"{home}/out::/out", commands=["copy /lib/large /out/large", "copy /lib/a /out/a"])
    assert [(home / "out" / name).read_bytes() for name in ("large", "a")] == [large, b"one"]
    assert call(daemon, "--dir", f"{home}/out::/out", "-n", commands=["rename /out/large /out/b"]) == ""
    assert (home / "out/b").read_bytes() == large

    daemon.vmctl("-t", "acme", "compile", SCRIPT, "--name", "script")
    assert failures(call(daemon, commands=["copy /lib/a"])) == ["copy"]
    with sqlite3.connect(home / "state/tenure.db") as database:
        stored = "SELECT coalesce(sum(length(bytes)), 0) FROM module_parts WHERE name = 'script'"
        # The version that was replaced keeps its folder, for a rollback.
        assert database.execute(stored).fetchone()[0] > len(large)
        daemon.vm("acme").DeleteModule(name="script")
        assert database.execute(stored).fetchone() == (0,)


def test_stored_folders_count_towards_the_modules_size(folder, daemon):
    vm = daemon.add_tenant("acme", max_module_size="1MiB")
    (folder / "large").write_bytes(bytes(1 << 20))
    done = daemon.vmctl("-t", "acme", "compile", SCRIPT, "--dir", folder, check=False)
    assert b"with its files is larger than `max_module_size`" in done.stderr
    with fails("INVALID_ARGUMENT", "FileArchive"):
        vm.Compile(name="script", source=SCRIPT.read_bytes(), files=b"no archive")


def test_a_declared_module_has_its_folders_as_of_the_last_reload(folder, start_daemon):
    modules = {"script": {"file": str(SCRIPT), "dirs": {"/lib": "data"}}, "bare": str(SCRIPT)}
    daemon = start_daemon(tenants={"acme": {"modules": modules}})
    (folder / "a").write_text("later")
    assert call(daemon, commands=["copy /lib/a"]) == "one"
    daemon.reload()
    assert call(daemon, commands=["copy /lib/a"]) == "later"
    assert daemon.vm("acme").Execute(module="bare", argv=words_of("copy /lib/a")).stdout.startswith(b"copy: ")


@pytest.mark.parametrize(
    "module, message",
    [
        ({"dirs": {}}, '"file" is missing'),
        ({"file": "a", "dir": {}}, 'unknown key "dir"'),
        ({"file": str(SCRIPT), "dirs": {"/lib": "none"}}, "none: No such file"),
    ],
)
def test_a_wrong_declaration_is_refused(daemon, module, message):
    daemon.configure(tenants={"acme": {"modules": {"script": module}}})
    assert message in daemon.vmctl("reload", check=False).stderr.decode()
