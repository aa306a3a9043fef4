"""Keeps two daemons busy with everything at once, and checks every reply and that their resources level off.

The steady one lives through the whole run, so that a leak has time to show. The other is killed every few seconds.
"""

import argparse
import collections
import contextlib
import os
import random
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

from harness import Daemon, children_of, status_kib
from soak_tenants import DurableTenant, Server, SparedTenant, Tenant
from upstream import Upstream

SAMPLES = 40
# A worker gives memory back after a second without work. What a busy one holds follows the pace, and hides leaks.
REST = 3
# How far the median of the last quarter of samples may lie above that of the second: a share, plus an amount.
GROWTH_SHARE = 0.1
GROWTH_ALLOWANCE = {
    "daemon KiB": 2048,
    "workers KiB": 8192,
    "daemon mappings": 40,
    "worker mappings": 500,
    "spared KiB": 2048,
    "spared mappings": 100,
    "descriptors": 20,
    "store KiB": 1024,
    "killed store KiB": 1024,
}
SPARED_EVERY = 5
TENANTS_OF_KILLED_DAEMON = 8
LONGEST_LIFE = 15


def drive(tenants, pause, over, is_open):
    done = collections.Counter()
    while not over.wait(pause) and is_open.wait():
        done[tenants[0].random.choice(tenants).act()] += 1
    return done


def keep_killing(server, generator, over):
    while not over.wait(generator.uniform(0, LONGEST_LIFE)):
        server.crash()
    return collections.Counter(kill_daemon=server.kills)


def mappings(pid):
    return Path(f"/proc/{pid}/maps").read_text().count("\n")


def store_kib(daemon):
    total = 0
    for path in (daemon.home / "state").iterdir():
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_size >> 10
    return total


@contextlib.contextmanager
def at_rest(is_open):
    is_open.clear()
    try:
        time.sleep(REST)
        yield
    finally:
        is_open.set()


def sample(daemon, killed_daemon, spared_workers):
    pid = daemon.process.pid
    figures = collections.Counter({"daemon KiB": status_kib(pid, "RssAnon"), "daemon mappings": mappings(pid)})
    figures["descriptors"] = len(os.listdir(f"/proc/{pid}/fd"))
    figures.update({"store KiB": store_kib(daemon), "killed store KiB": store_kib(killed_daemon)})
    for worker in children_of(children_of(pid)[0]):
        with contextlib.suppress(OSError, AttributeError):  # It may end meanwhile.
            figures.update({"workers KiB": status_kib(worker, "RssAnon"), "worker mappings": mappings(worker)})
    for worker in spared_workers:
        figures.update({"spared KiB": status_kib(worker, "RssAnon"), "spared mappings": mappings(worker)})
    assert daemon.metric("tenure_daemon_tenants") > 0
    return figures


def levels_off(samples):
    quarter, is_level = len(samples) // 4, True
    print(f"{'median of quarter':18}", *(f"{number:>9}" for number in range(1, 5)))
    for key, allowance in GROWTH_ALLOWANCE.items():
        medians = [statistics.median(each[key] for each in samples[n * quarter :][:quarter]) for n in range(4)]
        has_grown = medians[3] > medians[1] * (1 + GROWTH_SHARE) + allowance
        print(f"{key:18}", *(f"{median:9.0f}" for median in medians), *["GROWS"] * has_grown)
        is_level &= not has_grown
    return is_level


def make_groups(steady, killed, options, stack):
    """The tenants of each thread, which share a generator and an upstream server."""
    kinds = [Tenant if number % SPARED_EVERY else SparedTenant for number in range(options.tenants)]
    plans = [(steady, list(enumerate(kinds))[first :: options.threads]) for first in range(options.threads)]
    plans.append((killed, list(enumerate([DurableTenant] * TENANTS_OF_KILLED_DAEMON))))
    for index, (server, plan) in enumerate(plans):
        upstream, generator = stack.enter_context(Upstream()), random.Random(options.seed + index)
        yield [kind(server, upstream, number, generator) for number, kind in plan]


def soak(steady, killed, options, stack):
    over, is_open, samples = threading.Event(), threading.Event(), []
    is_open.set()
    *groups, victims = make_groups(steady, killed, options, stack)
    spared = [steady.daemon.worker_pid(each.name) for group in groups for each in group if type(each) is SparedTenant]
    with ThreadPoolExecutor(len(groups) + 2) as pool:
        loops = [pool.submit(drive, group, options.pause, over, is_open) for group in groups]
        # With a shorter rest, more kills find a call under way.
        loops.append(pool.submit(drive, victims, options.pause / 4, over, is_open))
        loops.append(pool.submit(keep_killing, killed, random.Random(options.seed), over))
        try:
            while len(samples) < SAMPLES and not wait(loops, options.minutes * 60 / SAMPLES, FIRST_EXCEPTION).done:
                with at_rest(is_open):
                    samples.append(sample(steady.daemon, killed.daemon, spared))
        finally:
            over.set()
    done = sum((loop.result() for loop in loops), collections.Counter())
    print(f"no wrong reply in {done.total()} actions:", ", ".join(f"{n} {name}" for name, n in done.most_common()))
    print(f"{killed.lost_calls} requests were lost with the daemon, and were sent again or checked")
    assert steady.daemon.log().count(" worker: ") == done["kill_worker"], "a worker died that was not killed"
    assert " worker: " not in killed.daemon.log(), "a worker died that was not killed"
    return levels_off(samples)


@contextlib.contextmanager
def running_server():
    with tempfile.TemporaryDirectory(prefix="tenure-") as home:
        server = Server(lambda **keys: Daemon(home, **keys).start())
        try:
            yield server
        except Exception:
            lines = [line for line in server.daemon.log().splitlines() if " audit: " not in line]
            print(*lines[-20:], f"exit status: {server.daemon.process.poll()}", sep="\n", file=sys.stderr)
            raise
        finally:
            status = server.daemon.stop()
        assert status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=30, help="of work, without the rests for measuring")
    parser.add_argument("--tenants", type=int, default=100)
    parser.add_argument("--threads", type=int, default=4)
    parser.add_argument("--pause", type=float, default=0, help="seconds that each thread rests between actions")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with running_server() as steady, running_server() as killed, contextlib.ExitStack() as stack:
        return 0 if soak(steady, killed, options, stack) else 1


if __name__ == "__main__":
    sys.exit(main())
