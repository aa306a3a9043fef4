"""Tenants that misbehave without pause, for tests and measurements of how the others fare."""

import contextlib
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc


def flood(daemon, name):
    for _ in daemon.vm(name).ExecuteStream([{"module": "probe", "function": "flood"}], deadline=1):
        pass


def get_killed(daemon, name):
    spinning = daemon.vm(name).call("spin", future=True)
    with contextlib.suppress(grpc.FutureTimeoutError):
        spinning.result(timeout=0.2)
    if pid := daemon.tenant(name).worker_pid:
        os.kill(pid, signal.SIGKILL)
    spinning.result()


def calling(function):
    return lambda daemon, name: daemon.vm(name).call(function)


HABITS = {
    "spin-1": calling("spin"),
    "spin-2": calling("spin"),
    "hog-1": calling("hog"),
    "hog-2": calling("hog"),
    "recurse": calling("recurse"),
    "flood-reply": calling("flood"),
    "flood-stream": flood,
    "killed": get_killed,
}


@contextlib.contextmanager
def unruly_neighbours(daemon):
    """Eight tenants spin, hog, recurse, flood and are killed. Yields the statuses that each has seen so far."""
    over = threading.Event()
    statuses = {name: set() for name in HABITS}

    def misbehave(name):
        while not over.is_set():
            try:
                HABITS[name](daemon, name)
            except grpc.RpcError as error:
                statuses[name].add(error.code().name)
                over.wait(0.1 if error.code().name == "UNAVAILABLE" else 0)

    for name in HABITS:
        daemon.add_tenant(name, memory="32MiB", timeout="10s" if name.startswith("hog") else "1s")
    with ThreadPoolExecutor(len(HABITS)) as pool:
        loops = [pool.submit(misbehave, name) for name in HABITS]
        try:
            yield statuses
        finally:
            over.set()
    for loop in loops:
        loop.result()
