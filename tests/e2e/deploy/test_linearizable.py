"""Clients call counters through random daemons while things break, and Porcupine judges what they saw."""

import contextlib
import json
import os
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import harness
import pytest
from components import invoke, world_guest
from harness import BUILD, freeze, wait_until
from members import COUNTER, Members
from postgres import Postgres

SEED = int(os.environ.get("SEED", "1"))
INSTANCES, BUCKETS = ["instance-a", "instance-b", "instance-c"], ["bucket-a", "bucket-b"]
CLIENTS = 6


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    program = tmp_path_factory.mktemp("porcupine") / "check"
    subprocess.run(["go", "build", "-o", program], cwd=Path(__file__).with_name("porcupine"), check=True)
    return lambda history: subprocess.check_output([program], input=json.dumps(history), text=True).strip()


def count(daemon, counter, adds):
    """None if the guest was told of an error."""
    vm = daemon.vm("acme")
    if counter in INSTANCES:
        return vm.number("next" if adds else "get", module="counter", instance=counter, deadline=15)
    if not adds:
        return int(vm.GetValue(bucket="shelf", key=counter, deadline=15).value)
    return invoke(vm, "increment", counter, 1, module="data", deadline=15).get("ok")


def is_safe_to_retry(error):
    """Only when the daemon says so itself. A client library makes up the same status when its connection breaks."""
    trailers = dict(error.trailing_metadata() or ())
    return error.code() == grpc.StatusCode.UNAVAILABLE and "grpc-status-details-bin" in trailers


class Clients:
    def __init__(self, daemons):
        daemons[0].admin().CreateTenant(name="acme")
        daemons[0].vm("acme").Compile(name="counter", source=COUNTER)
        daemons[0].vm("acme").Compile(name="data", source=world_guest("data").read_bytes())
        for counter in BUCKETS:
            daemons[0].vm("acme").PutValue(bucket="shelf", key=counter, value=b"0")
        self.daemons = daemons
        self.history = []
        self.successes = 0
        self.done = threading.Event()

    def call(self, daemon, counter, adds):
        record = {"counter": counter, "adds": adds, "value": None, "start": time.monotonic_ns()}
        try:
            record["value"] = count(daemon, counter, adds)
        except (grpc.RpcError, ValueError, AttributeError) as error:  # The last two are of a channel that has closed.
            time.sleep(0.02)
            if not adds or not isinstance(error, grpc.RpcError) or is_safe_to_retry(error):
                return False
        self.history.append(record | {"end": time.monotonic_ns()})
        self.successes += record["value"] is not None
        return record["value"] is not None

    def work(self, generator):
        while not self.done.is_set():
            self.call(generator.choice(self.daemons), generator.choice(INSTANCES + BUCKETS), generator.random() < 0.6)

    @contextlib.contextmanager
    def working(self):
        with ThreadPoolExecutor(CLIENTS) as pool:
            workers = [pool.submit(self.work, random.Random(SEED * CLIENTS + n)) for n in range(CLIENTS)]
            try:
                yield
            finally:
                self.done.set()
        for worker in workers:
            worker.result()
        for daemon in self.daemons:
            for counter in INSTANCES + BUCKETS:
                wait_until(lambda daemon=daemon, counter=counter: self.call(daemon, counter, False))

    def let_succeed(self, calls):
        goal = self.successes + calls
        wait_until(lambda: self.successes >= goal, 90)


def kill(daemon, _server, _seconds):
    daemon.process.kill()
    daemon.restart()


def pause(daemon, _server, seconds):
    freeze(daemon.process.pid)
    time.sleep(seconds)
    daemon.process.send_signal(signal.SIGCONT)


def cut(daemon, _server, seconds):
    daemon.link.cut()
    time.sleep(seconds)
    daemon.link.mend()


def stall_and_cut(daemon, server, seconds):
    daemon.link.stall()
    time.sleep(seconds)
    cut(daemon, server, 0.05)


def lose_an_answer(daemon, _server, _seconds):
    daemon.link.lose_commit(b"instance-", arrives=True)


def crash_the_database(_daemon, server, _seconds):
    server.stop()
    server.start()


def test_the_history_is_linearizable(judge, links, start_daemon):
    generator = random.Random(SEED)
    faults = [kill, pause, cut, stall_and_cut, lose_an_answer, crash_the_database] * int(os.environ.get("ROUNDS", "1"))
    generator.shuffle(faults)
    with Postgres() as server:
        members = Members(server, start_daemon, links)
        clients = Clients([members.start() for _ in range(3)])
        with clients.working():
            for fault in faults:
                clients.let_succeed(150)
                fault(generator.choice(clients.daemons), server, generator.uniform(0.1, 1.2))
            clients.let_succeed(150)
    unknown = sum(call["value"] is None for call in clients.history)
    print(f"seed {SEED}: {clients.successes} calls succeeded, and {unknown} may have")
    assert {call["counter"] for call in clients.history if (call["value"] or 0) > 20} == {*INSTANCES, *BUCKETS}
    assert judge(clients.history) == "Ok"


def test_without_the_epoch_check_it_is_not(judge, members, monkeypatch):
    monkeypatch.setattr(harness, "DAEMON_COMMAND", [BUILD / "tests/e2e/no-epoch-check/tenured"])
    clients = Clients([members.start() for _ in range(3)])
    with clients.working():
        clients.let_succeed(400)
    assert judge([call for call in clients.history if call["counter"] in BUCKETS]) == "Ok"
    assert judge(clients.history) == "Illegal"
