#!/usr/bin/env python3
"""Updates durable instances of Tenure and Durable Objects of workerd, and prints acknowledged updates a second.

`make bench-durable` runs it. Both keep SQLite in the same temporary folder's file system, and answer an update only
after fsync. Each instance has an h2load of its own. Each ratio is turned so that above 1, Tenure is ahead.
"""

from __future__ import annotations

import argparse
import contextlib
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from common import BUILT_GUESTS, HERE, daemon, serving, workerd_binary
from load import Load, Loads, check_outcomes, compare_calls, grpc_load

SHOP = BUILT_GUESTS / "wasm/Shop.wasm"
FUNCTIONS = ["counter", "cart"]
# Instances, and calls in flight on each.
SHAPES = [(32, 1), (1, 1), (1, 32)]
CONFIG = """
using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [(name = "shop", worker = .shop), (name = "disk", disk = (path = "state", writable = true))],
  sockets = [(name = "http", address = "unix:shop.sock", http = (), service = "shop")]);
const shop :Workerd.Worker = (
  compatibilityDate = "2026-01-01",
  modules = [(name = "main", esModule = embed "workerd-shop.mjs")],
  durableObjectNamespaces = [(className = "Shop", uniqueKey = "shop", enableSql = true)],
  durableObjectStorage = (localDisk = "disk"),
  bindings = [(name = "shops", durableObjectNamespace = "Shop")]);
"""


@dataclass
class Server:
    """Both take the name of an instance, which they make on first use, and a function."""

    load: Callable[[str, str], Load]
    call: Callable[[str, str], int]


def start_tenure(stack: contextlib.ExitStack) -> Server:
    tenured = stack.enter_context(daemon())
    tenured.vmctl("compile", SHOP, "--name", "shop")
    stack.callback(check_outcomes, tenured)
    return Server(
        lambda name, function: grpc_load(tenured, "default", f'instance: "{name}" function: "{function}"', 9),
        lambda name, function: int(tenured.vmctl("exec", "--instance", name, "--create", "shop", function).stdout),
    )


def start_workerd(stack: contextlib.ExitStack) -> Server:
    home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    (home / "state").mkdir()
    (home / "config.capnp").write_text(CONFIG)
    shutil.copy(HERE / "workerd-shop.mjs", home)
    path = home / "shop.sock"
    pid = stack.enter_context(serving([workerd_binary(), "serve", "config.capnp"], path)).pid
    curl = ["curl", "-fsS", "--unix-socket", str(path)]
    return Server(
        lambda name, function: Load(pid, path, f"http://localhost/{name}/{function}", b"", 1, ["--h1"]),
        lambda name, function: int(subprocess.check_output([*curl, f"http://localhost/{name}/{function}"], timeout=60)),
    )


def measure(servers: dict[str, Server], function: str, count: int, in_flight: int, args: argparse.Namespace) -> None:
    names = [f"{function}-{count}-{in_flight}-{number}" for number in range(count)]
    answers = {tuple(server.call(name, function) for name in names * 2) for server in servers.values()}
    if len(answers) != 1:
        raise SystemExit(f"the servers disagree about {function}: {answers}")
    loads = {who: Loads([each.load(name, function) for name in names], in_flight) for who, each in servers.items()}
    compare_calls(f"{function} {count}x{in_flight}", loads, args.rounds, args.seconds)
    for who, server in servers.items():
        if sum(server.call(name, "counter") for name in names) < loads[who].acknowledged:
            raise SystemExit(f"{who} has counted fewer updates than it acknowledged")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", metavar="FUNCTION", help=f"some of {', '.join(FUNCTIONS)}")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=2, help="of each round, for each server")
    parser.add_argument("--no-peer", action="store_true", help="leave workerd out")
    args = parser.parse_args()
    if unknown := set(args.functions) - set(FUNCTIONS):
        parser.error(f"no such function: {', '.join(sorted(unknown))}")
    with contextlib.ExitStack() as stack:
        servers = {"tenure": start_tenure(stack)} | ({} if args.no_peer else {"workerd": start_workerd(stack)})
        print("Each row: the function, then instances x calls in flight on each.")
        for function in args.functions or FUNCTIONS:
            for count, in_flight in SHAPES:
                measure(servers, function, count, in_flight, args)


if __name__ == "__main__":
    main()
