"""Fixtures: daemons that are stopped, and must have stopped cleanly, when the test ends."""

import os
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("api", "harness", "web")

from harness import Daemon  # noqa: E402
from postgres import Postgres  # noqa: E402

# `make test-deploy` sets this, to run the tests that touch state again with `store` in place of `state_dir`.
ON_POSTGRES = os.environ.get("TENURE_STORE") == "postgres"


@pytest.fixture(scope="session")
def postgres():
    with Postgres(fsync="off") as server:
        yield server


@pytest.fixture
def home():
    """A folder whose path is short enough for a socket."""
    with tempfile.TemporaryDirectory(prefix="tenure-") as folder:
        yield Path(folder)


@pytest.fixture
def start_daemon(home, request):
    """The first daemon lives in `home`, so a test can put there the files that its configuration names."""
    if ON_POSTGRES and request.node.get_closest_marker("sqlite"):
        pytest.skip("it is about `state_dir`")
    daemons = []

    def start(**keys):
        folder = home / f"daemon{len(daemons)}" if daemons else home
        folder.mkdir(exist_ok=True)
        if ON_POSTGRES and not {"state_dir", "store"} & keys.keys():
            server = request.getfixturevalue("postgres")
            keys |= {"state_dir": None, "store": server.url(server.new_schema())}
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
