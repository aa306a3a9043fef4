"""Runs a daemon in private namespaces, where a test can give it a small disk, a cgroup or process id 1."""

import contextlib
import shlex
import subprocess
from pathlib import Path

import pytest
from harness import BIN

UNSHARE = ["unshare", "--user", "--map-root-user", "--mount"]

needs_namespaces = pytest.mark.skipif(
    subprocess.run([*UNSHARE, "--pid", "--fork", "--mount-proc", "true"], capture_output=True).returncode != 0,
    reason="this system allows no user namespaces",
)


def launcher(home, *command):
    """A program for `Daemon.start(executable=...)` that runs tenured under this command."""
    path = home / "launch"
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, [*command, BIN / "tenured"]))} "$@"\n')
    path.chmod(0o755)
    return path


@contextlib.contextmanager
def private_tmpfs(home, folder, size):
    """Yields a launcher whose daemon sees a new file system at `folder`, and the path at which the test sees it."""
    script = f"mount -t tmpfs -o size={size} tmpfs {shlex.quote(str(folder))} && echo mounted && exec cat"
    with subprocess.Popen([*UNSHARE, "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n"
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        yield launcher(home, *enter), Path(f"/proc/{holder.pid}/root{folder}")
