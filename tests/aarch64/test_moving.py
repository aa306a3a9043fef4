"""Instances exported on this machine go on under AArch64, and come back."""

import os
import signal

from api import ROOT
from conftest import daemon, home, start_daemon  # noqa: F401
from graph_model import MASK, Graph
from harness import BUILD, Daemon, built_guest

SOURCES = {"cart": built_guest("Cart"), "graph": ROOT / "tests/snapshot/graph.wat", "notes": built_guest("notes")}


def move(source, target, name):
    chunks = [{"data": chunk.data} for chunk in source.ExportInstance(name=name)]
    source.DeleteInstance(name=name)
    target.ImportInstance([{"name": name}, *chunks])


def test_there_and_back(daemon, home):  # noqa: F811
    (home / "emulated").mkdir()
    emulated = Daemon(home / "emulated")
    emulated.command = ["qemu-aarch64", BUILD / "aarch64/bin/tenured"]
    emulated.start(env={**os.environ, "TENURE_UNSAFE_NO_SANDBOX": "1"})
    try:
        here, there = (each.add_tenant("acme", **{"jit.threshold": 20}) for each in (daemon, emulated))
        assert there.Disassemble().architecture != here.Disassemble().architecture
        for name, path in SOURCES.items():
            here.Compile(name=name, source=path.read_bytes())
            there.Compile(name=name, source=path.read_bytes())
        model = Graph()
        for turn, (vm, other) in enumerate([(here, there), (there, here), (here, there)], 1):
            assert vm.number("add", 7, 1, module="cart", instance="cart") == turn
            appended = vm.Execute(module="notes", instance="notes", function="append", args=[{"text": "x"}])
            assert appended.results[0].json == f'"{"x" * turn}"'
            for seed in range(100 * turn, 100 * turn + 30):
                vm.call("change", seed, 20, 0, module="graph", instance="graph")
                model.change(seed, 20)
            for name in SOURCES:
                move(vm, other, name)
            assert other.number("digest", instance="graph") & MASK == model.digest()
    finally:
        emulated.stop(signal.SIGKILL)
