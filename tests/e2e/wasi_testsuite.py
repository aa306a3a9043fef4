#!/usr/bin/python3
"""Runs wasi-testsuite's programs for preview 1 and 0.3 through a real daemon, apart from those that need sockets."""

import argparse
import contextlib
import json
import queue
import sys
import tempfile
from pathlib import Path
from signal import Signals

import grpc
from api import fault_of
from folders import mount, read_folder
from harness import Daemon
from wasi_endpoints import listening
from web import Site

TARGETS = ("wasm32-wasip1", "wasm32-wasip3")
KNOWN_KEYS = {"args", "env", "root", "exit_code", "stdout", "operations", "proposals", "world", "servers"}


class Mismatch(Exception):
    pass


def expect(what, found, wanted):
    if found != wanted:
        raise Mismatch(f"{what} is {found!r}, not {wanted!r}")


class Command:
    """Its methods are the operations of a description."""

    def __init__(self, vm, program):
        self.vm, self.program = vm, program
        self.requests = queue.SimpleQueue()
        self.output = {"stdout": b"", "stderr": b""}
        self.exit_code = None

    def run(self, args=None, env=None, root=None):
        files = mount("/", read_folder(self.program.parent / root)) if root else b""
        self.vm.Compile(name=self.program.name, source=self.program.read_bytes())
        self.requests.put({"module": self.program.name, "argv": args, "env": env, "files": files})
        self.replies = self.vm.ExecuteStream(iter(self.requests.get, None))

    def receive(self):
        try:
            reply = next(self.replies)
            self.output = {name: data + getattr(reply, name) for name, data in self.output.items()}
        except StopIteration:
            self.exit_code = 0
        except grpc.RpcError as error:
            if fault_of(error).kind != "exit":
                raise Mismatch(f"{error.details()}\n{self.output['stderr'].decode(errors='replace')}") from None
            self.exit_code = fault_of(error).exit_code

    def write(self, id, payload):
        self.requests.put({id: payload.encode()})

    def read(self, id, payload):
        wanted = payload.encode()
        while len(self.output[id]) < len(wanted) and self.exit_code is None:
            self.receive()
        expect(id, self.output[id][: len(wanted)], wanted)
        self.output[id] = self.output[id][len(wanted) :]

    def wait(self, exit_code=0, stdout=None):
        self.requests.put(None)
        while self.exit_code is None:
            self.receive()
        expect(f"after {self.output['stderr']!r}, the exit code", self.exit_code, exit_code)
        if stdout is not None:
            expect("stdout", self.output["stdout"], stdout.encode())


class Service:
    """The same for a handler, which gets a daemon of its own that may reach only the description's servers."""

    def __init__(self, stack, program, servers):
        self.home = stack.enter_context(tempfile.TemporaryDirectory(prefix="tenure-"))
        self.stack, self.program = stack, program
        self.authorities = {server["name"]: stack.enter_context(listening(server)) for server in servers}

    def start_daemon(self, **keys):
        daemon = Daemon(self.home, **keys).start()
        self.stack.callback(daemon.stop)
        return daemon

    def run(self):
        tenant = {"modules": {"test": str(self.program)}, "routes": {"/": "test"}}
        if self.authorities:
            variables = Path(self.home, "variables")
            variables.write_text("".join(f"HTTP_SERVER_{name.upper()}={at}\n" for name, at in self.authorities.items()))
            variables.chmod(0o600)
            tenant["env_file"] = str(variables)
            tenant["allow_outbound"] = [f"http://{each}" for each in self.authorities.values()]
        self.site = Site(self.start_daemon, tenant)

    def request(self, method, path, response, body="", headers=None):
        found = self.site.request(path, body.encode() or None, headers, method)
        expect(f"after {self.site.log()!r}, the status", found.status, response["status"])
        for name, value in response.get("headers", {}).items():
            expect(name, found.headers[name], value)
        if "body" in response:
            expect("the body", found.body.decode(), response["body"])

    def kill(self, signal):
        self.site.daemon.process.send_signal(Signals[signal])

    def wait(self):
        expect("the daemon's exit code", self.site.daemon.process.wait(60), 0)


def operations_of(description):
    """Most descriptions are short for a run and a wait."""

    def part(kind, *keys):
        return {"type": kind} | {key: description[key] for key in keys if key in description}

    return description.get("operations") or [part("run", "args", "env", "root"), part("wait", "exit_code", "stdout")]


def check(vm, program):
    """Returns what is wrong, or nothing."""
    path = program.with_suffix(".json")
    description = json.loads(path.read_text()) if path.exists() else {}
    if unknown := description.keys() - KNOWN_KEYS:
        return f"its description has keys that this script does not know: {sorted(unknown)}"
    with contextlib.ExitStack() as stack:
        is_service = description.get("world") == "wasi:http/service"
        subject = Service(stack, program, description.get("servers", [])) if is_service else Command(vm, program)
        try:
            for operation in operations_of(description):
                getattr(subject, operation.pop("type"))(**operation)
        except (Mismatch, grpc.RpcError) as error:
            return str(error)
    return ""


def check_target(vm, suite, target):
    programs = sorted(suite.glob(f"tests/*/testsuite/{target}/*.wasm"))
    runnable = [program for program in programs if not program.name.startswith("sockets-")]
    failures = {program: problem for program in runnable if (problem := check(vm, program))}
    for program, problem in failures.items():
        print(f"FAILED {program.relative_to(suite)}: {problem}")
    left_out = f"; {len(programs) - len(runnable)} more need sockets" if programs != runnable else ""
    print(f"{target}: {len(runnable) - len(failures)} of {len(runnable)} programs passed{left_out}.")
    return bool(runnable) and not failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, help="a checkout of the branch prod/testsuite-base")
    suite = parser.parse_args().suite.resolve()
    with tempfile.TemporaryDirectory(prefix="tenure-") as home:
        daemon = Daemon(home).start()
        try:
            vm = daemon.add_tenant("suite")
            outcomes = [check_target(vm, suite, target) for target in TARGETS]
        finally:
            daemon.stop()
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
