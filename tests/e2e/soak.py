"""Keeps one daemon busy with everything at once, and checks every reply and that its resources stay flat."""

import argparse
import collections
import contextlib
import os
import random
import signal
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

import grpc
from harness import PROBE, Daemon, children_of, status_kib

SAMPLES = 60
# How far the median of the last quarter of samples may lie above that of the second: a share, plus an amount.
GROWTH_SHARE = 0.2
GROWTH_ALLOWANCE = {
    "daemon KiB": 8192,
    "workers KiB": 32768,
    "daemon mappings": 40,
    "worker mappings": 500,
    "spared KiB": 2048,
    "spared mappings": 100,
    "files": 20,
}
# One tenant in this many keeps its first worker, since a leak in a worker that is soon killed would never show.
SPARED_EVERY = 5


class Tenant:
    """One tenant, and what its replies must be. Only one thread drives it, so those are known exactly."""

    def __init__(self, daemon, number, generator):
        self.daemon, self.name, self.random = daemon, f"t{number}", generator
        self.create()
        self.spared_worker = daemon.worker_pid(self.name) if number % SPARED_EVERY == 0 else None

    def create(self):
        self.daemon.add_tenant(self.name, memory="32MiB", timeout="60s")
        self.vm = self.daemon.vm(token=self.daemon.admin().CreateToken(tenant=self.name).secret)
        self.redeploy()
        self.new_instance()

    def new_instance(self):
        self.instance_id = self.vm.CreateInstance(name="kept", module="probe", volatile=True).instance_id
        self.count = 0

    def replace_instance(self):
        self.vm.DeleteInstance(name="kept")
        self.new_instance()

    def call(self):
        self.count += 1
        assert self.vm.number("next", instance="kept", instance_id=self.instance_id) == self.count
        assert self.vm.number("next") == 1
        assert self.vm.number("version", module="app") == self.version

    def stream(self):
        pieces = [self.random.randbytes(self.random.randrange(100_000)) for _ in range(4)]
        replies = self.vm.ExecuteStream([{"module": "probe", "function": "echo"}] + [{"stdin": p} for p in pieces])
        assert b"".join(reply.stdout for reply in replies) == b"".join(pieces)

    def allocate(self):
        self.vm.call("churn", 30_000)

    def redeploy(self):
        self.version = self.random.randrange(1 << 30)
        source = f'(module (func (export "version") (result i32) (i32.const {self.version})))'
        self.vm.Compile(name="app", source=source.encode())

    def cancel(self):
        spinning = self.vm.call("spin", future=True)
        time.sleep(self.random.random() / 100)
        spinning.cancel()

    def fail(self):
        error = self.vm.call(self.random.choice(["trap", "throw", "recurse"]), future=True).exception()
        assert error.code().name == "ABORTED", error

    def reconnect(self):
        created = self.daemon.admin().CreateToken(tenant=self.name, calls_only=True)
        with self.daemon.tcp_channel() as channel:
            assert self.daemon.vm(token=created.secret, channel=channel).number("add", 1, 2) == 3
        self.daemon.admin().RevokeToken(id=created.token.id)

    def kill_worker(self):
        pid = self.daemon.worker_pid(self.name)
        os.kill(pid, signal.SIGKILL)
        while self.daemon.tenant(self.name).worker_pid == pid:
            time.sleep(0.005)
        self.daemon.admin().UpdateTenant(name=self.name)  # Ends any back-off.
        self.new_instance()

    def recreate(self):
        self.daemon.admin().DeleteTenant(name=self.name)
        self.create()

    def reload(self):
        self.daemon.admin().Reload()


ACTIONS = {
    Tenant.call: 300,
    Tenant.stream: 20,
    Tenant.allocate: 10,
    Tenant.redeploy: 20,
    Tenant.cancel: 20,
    Tenant.fail: 20,
    Tenant.reconnect: 5,
    Tenant.kill_worker: 3,
    Tenant.recreate: 3,
    Tenant.reload: 1,
}


def drive(tenants, generator, pause, over):
    done = collections.Counter()
    while not over.wait(pause):
        [action] = generator.choices(list(ACTIONS), ACTIONS.values())
        tenant = generator.choice(tenants)
        if tenant.spared_worker and action in (Tenant.kill_worker, Tenant.recreate):
            action = Tenant.replace_instance
        action(tenant)
        done[action.__name__] += 1
    return done


def mappings(pid):
    return Path(f"/proc/{pid}/maps").read_text().count("\n")


def sample(daemon, spared_workers):
    pid = daemon.process.pid
    figures = collections.Counter({"daemon KiB": status_kib(pid, "RssAnon"), "daemon mappings": mappings(pid)})
    figures["files"] = len(os.listdir(f"/proc/{pid}/fd"))
    for worker in children_of(children_of(pid)[0]):
        with contextlib.suppress(OSError, AttributeError):  # It may end meanwhile.
            figures.update({"workers KiB": status_kib(worker, "RssAnon"), "worker mappings": mappings(worker)})
    for worker in spared_workers:
        figures.update({"spared KiB": status_kib(worker, "RssAnon"), "spared mappings": mappings(worker)})
    assert daemon.metric("tenure_daemon_tenants") > 0
    return figures


def stays_flat(samples):
    quarter, is_flat = len(samples) // 4, True
    print(f"{'median of':16} {'2nd quarter':>12} {'last quarter':>12}")
    for key, allowance in GROWTH_ALLOWANCE.items():
        early, late = (
            statistics.median(each[key] for each in part)
            for part in (samples[quarter : 2 * quarter], samples[-quarter:])
        )
        has_grown = late > early * (1 + GROWTH_SHARE) + allowance
        print(f"{key:16} {early:12.0f} {late:12.0f}{'  GROWS' if has_grown else ''}")
        is_flat &= not has_grown
    return is_flat


def soak(daemon, options):
    over, samples = threading.Event(), []
    generators = [random.Random(options.seed + number) for number in range(options.threads)]
    groups = [
        [Tenant(daemon, number, generator) for number in range(first, options.tenants, options.threads)]
        for first, generator in enumerate(generators)
    ]
    spared_workers = [tenant.spared_worker for group in groups for tenant in group if tenant.spared_worker]
    with ThreadPoolExecutor(options.threads) as pool:
        loops = [pool.submit(drive, *each, options.pause, over) for each in zip(groups, generators, strict=True)]
        try:
            while len(samples) < SAMPLES and not wait(loops, options.minutes * 60 / SAMPLES, FIRST_EXCEPTION).done:
                samples.append(sample(daemon, spared_workers))
        finally:
            over.set()
    done = sum((loop.result() for loop in loops), collections.Counter())
    print("no wrong reply in", ", ".join(f"{count} {name}" for name, count in done.most_common()))
    assert daemon.log().count(" worker: ") == done["kill_worker"], "a worker died that was not killed"
    return stays_flat(samples)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--tenants", type=int, default=100)
    parser.add_argument("--threads", type=int, default=4)
    parser.add_argument("--pause", type=float, default=0, help="seconds that each thread rests between actions")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tenure-") as home:
        daemon = Daemon(home, tenants={"declared": {"modules": {"probe": str(PROBE)}}}).start()
        try:
            is_flat = soak(daemon, options)
        except (AssertionError, grpc.RpcError):
            lines = [line for line in daemon.log().splitlines() if " audit: " not in line]
            print(*lines[-20:], f"exit status: {daemon.process.poll()}", sep="\n", file=sys.stderr)
            raise
        finally:
            status = daemon.stop()
    return 0 if is_flat and status == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
