"""Fixtures: an installed tree, and other people's servers."""

import os
import subprocess

import pytest
from harness import BUILD, ROOT
from members import Members


@pytest.fixture(scope="session")
def make():
    def run(*words):
        environment = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
        command = ["make", "--silent", f"BUILD={os.path.relpath(BUILD, ROOT)}", *words]
        return subprocess.check_output(command, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, text=True)

    return run


@pytest.fixture
def prefix(make, home):
    """Where `make install` has put everything. Any user may read it."""
    home.chmod(0o755)
    make("install", f"PREFIX={home}/opt")
    return home / "opt"


@pytest.fixture
def start_server(home):
    """Starts a program, which is stopped when the test ends."""
    started = []
    with open(home / "servers.log", "w+") as log:

        def start(*words, **options):
            started.append(subprocess.Popen(list(map(str, words)), stdout=log, stderr=log, **options))
            return started[-1]

        yield start
        for process in reversed(started):
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()
        log.seek(0)
        print(log.read()[-8000:])


@pytest.fixture
def links():
    """Closed after the daemons have stopped."""
    made = []
    yield made
    for link in made:
        link.close()


@pytest.fixture
def members(postgres, links, start_daemon):
    return Members(postgres, start_daemon, links)
