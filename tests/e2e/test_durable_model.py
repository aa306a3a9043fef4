"""Random calls on random graphs, with failures, evictions, collections and crashes, beside a model.

TENURE_SEED and TENURE_STEPS choose another run, or a longer one.
"""

import os
import random
import signal
import time
from dataclasses import dataclass

import grpc
import pytest
from api import ROOT, fault_of
from graph_model import MASK, Graph
from harness import BUILD, wait_until

SEED = int(os.environ.get("TENURE_SEED", "1"))
STEPS = int(os.environ.get("TENURE_STEPS", "40"))
RETURNS, TRAPS, EXITS, THROWS = range(4)
FAULTS = {TRAPS: "trap", EXITS: "exit", THROWS: "exception"}
LOST = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.INTERNAL, grpc.StatusCode.CANCELLED)


class Mismatch(AssertionError):
    pass


@dataclass
class Call:
    instance: str
    seed: int
    steps: int
    ending: int
    key: str
    future: grpc.Future | None = None

    def send(self, vm):
        fields = {"module": "graph", "instance": self.instance, "idempotency_key": self.key, "future": True}
        self.future = vm.call("change", self.seed, self.steps, self.ending, **fields)

    def is_lost(self):
        return self.future.exception() is not None and self.future.code() in LOST


class World:
    def __init__(self, daemon, settings):
        self.random = random.Random(SEED)
        self.daemon = daemon
        self.vm = daemon.add_tenant("acme", memory="48MiB", **settings)
        self.vm.Compile(name="graph", source=(ROOT / "tests/snapshot/graph.wat").read_bytes())
        self.vm.Compile(name="large", source=(ROOT / "tests/snapshot/large.wat").read_bytes())
        self.models = {name: Graph() for name in "abc"}
        self.lost_calls = self.crashes = 0
        for name in self.models:
            self.vm.CreateInstance(name=name, module="graph")
        for number in range(5):
            self.vm.call("fill_memory", 5 << 20, module="large", instance=f"ballast{number}")

    def plan(self, name):
        """Calls in a burst have keys, and tell their order by their results. A call by itself need not."""
        choose = self.random
        count = choose.choice([1, 1, 4, 12])
        endings = [RETURNS] * 6 + [TRAPS, EXITS] + [THROWS] * (count == 1)
        has_key = count > 1 or choose.random() < 0.5
        seeds = [choose.getrandbits(31) for _ in range(count)]
        return [
            Call(name, seed, choose.choice([1, 5, 20, 300]), choose.choice(endings), f"key-{seed}" if has_key else "")
            for seed in seeds
        ]

    def crash_daemon(self):
        self.daemon.process.kill()
        self.daemon.stop(signal.SIGKILL)
        self.vm = self.daemon.start().vm("acme")

    def crash_worker(self, pid):
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: self.daemon.tenant("acme").worker_pid != pid)

    def disturb(self, pid):
        time.sleep(self.random.random() ** 2 * 0.01)
        match self.random.randrange(8):
            case 0 | 1:
                # A worker that keeps dying is started ever more slowly, so the two take turns.
                self.crashes += 1
                self.crash_worker(pid) if self.crashes % 2 else self.crash_daemon()
            case 2:
                self.crash_daemon()
            case 3:
                self.vm.Collect(kind=self.random.choice(["young", "mixed", "full"]))

    def evict(self):
        for number in range(5):
            self.vm.call("read_memory", 0, instance=f"ballast{number}")
        assert not any(each.in_memory for each in self.vm.ListInstances().instances if each.name in self.models)

    def matches(self, name):
        return self.vm.number("digest", instance=name) & MASK == self.models[name].digest()

    def check(self, name):
        if not self.matches(name):
            raise Mismatch(f"{name} differs from its model")

    def settle(self, name, calls):
        model = self.models[name]
        for call in calls:
            self.lost_calls += call.is_lost()
            if call.key and (call.is_lost() or self.random.random() < 0.1):
                call.send(self.vm)
        if calls[0].is_lost() and not calls[0].key:
            if calls[0].ending in (RETURNS, THROWS) and not self.matches(name):
                model.change(calls[0].seed, calls[0].steps)
            return self.check(name)
        for call in calls:
            if call.ending != RETURNS:
                assert fault_of(call.future.exception()).kind == FAULTS[call.ending]
            if call.ending == THROWS:
                model.change(call.seed, call.steps)
        returned = {call.future.result().results[0].i32: call for call in calls if call.ending == RETURNS}
        assert len(returned) == sum(call.ending == RETURNS for call in calls)
        for number, call in sorted(returned.items()):
            model.change(call.seed, call.steps)
            assert number == model.calls

    def step(self):
        pid = self.daemon.worker_pid("acme")
        plans = {name: self.plan(name) for name in self.models}
        calls = [call for plan in plans.values() for call in plan]
        self.random.shuffle(calls)
        for call in calls:
            call.send(self.vm)
        self.disturb(pid)
        for name, plan in plans.items():
            self.settle(name, plan)
        if self.random.random() < 0.15:
            self.evict()
        self.check(self.random.choice(list(self.models)))

    def run(self):
        for _ in range(STEPS):
            self.step()
        self.crash_daemon()
        for name in self.models:
            self.check(name)
        assert self.lost_calls > 0


@pytest.mark.parametrize(
    "settings",
    [{"jit.tier": "baseline"}, {"jit.tier": "optimized"}, {"jit.threshold": 20, "gc.stress": "true"}],
    ids=["baseline", "optimized", "stress"],
)
def test_nothing_is_lost_half_done_or_done_twice(daemon, settings):
    World(daemon, settings).run()


@pytest.mark.sqlite
def test_nor_when_each_crash_of_the_daemon_is_a_power_cut(daemon):
    World(daemon.cut_power_at_each_stop(), {}).run()


@pytest.mark.sqlite
def test_it_fails_without_the_barrier(daemon):
    daemon.command = [BUILD / "tests/e2e/no-barrier/tenured"]
    with pytest.raises(Mismatch):
        World(daemon.restart(), {}).run()
