"""Fixtures: daemons that are stopped, and must have stopped cleanly, when the test ends."""

import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("api", "harness", "web")

from harness import Daemon  # noqa: E402


@pytest.fixture
def home():
    """A folder whose path is short enough for a socket."""
    with tempfile.TemporaryDirectory(prefix="tenure-") as folder:
        yield Path(folder)


@pytest.fixture
def start_daemon(home):
    """The first daemon lives in `home`, so a test can put there the files that its configuration names."""
    daemons = []

    def start(**keys):
        folder = home / f"daemon{len(daemons)}" if daemons else home
        folder.mkdir(exist_ok=True)
        daemons.append(Daemon(folder, **keys))
        return daemons[-1].start()

    yield start
    statuses = [daemon.stop() for daemon in daemons if daemon.process]
    logs = "".join(daemon.log() for daemon in daemons)
    print(logs[-8000:])
    assert not any(statuses)
    assert "Sanitizer" not in logs and "runtime error:" not in logs


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()


@pytest.fixture
def vm(daemon):
    """The tenant `acme`, which has the module `probe`."""
    return daemon.add_tenant("acme")
