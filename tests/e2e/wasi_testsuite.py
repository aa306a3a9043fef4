#!/usr/bin/python3
"""Runs wasi-testsuite's programs for preview 1 through a real daemon."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import grpc
from api import fault_of
from folders import mount, read_folder
from harness import Daemon

KNOWN_KEYS = {"args", "env", "root", "exit_code", "stdout"}


def run(vm, program):
    """Returns what is wrong, or nothing."""
    description = program.with_suffix(".json")
    wanted = json.loads(description.read_text()) if description.exists() else {}
    if unknown := wanted.keys() - KNOWN_KEYS:
        return f"its description has keys that this script does not know: {sorted(unknown)}"
    files = mount("/", read_folder(program.parent / wanted["root"])) if "root" in wanted else b""
    try:
        vm.Compile(name="test", source=program.read_bytes())
        outcome = vm.Execute(module="test", argv=wanted.get("args"), env=wanted.get("env"), files=files)
        exit_code = 0
    except grpc.RpcError as error:
        outcome = fault_of(error)
        if outcome.kind != "exit":
            return f"{error.details()}\n{outcome.stderr.decode(errors='replace')}"
        exit_code = outcome.exit_code
    if exit_code != wanted.get("exit_code", 0):
        return f"exited with code {exit_code}\n{outcome.stderr.decode(errors='replace')}"
    if "stdout" in wanted and outcome.stdout != wanted["stdout"].encode():
        return f"printed {outcome.stdout!r}"
    return ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, help="a checkout of the branch prod/testsuite-base")
    suite = parser.parse_args().suite
    programs = sorted(suite.glob("tests/*/testsuite/wasm32-wasip1/*.wasm"))
    if not programs:
        sys.exit(f"No built programs were found in {suite}/tests/*/testsuite/wasm32-wasip1.")
    with tempfile.TemporaryDirectory(prefix="tenure-") as home:
        daemon = Daemon(home).start()
        try:
            vm = daemon.add_tenant("suite")
            failures = {program: problem for program in programs if (problem := run(vm, program))}
        finally:
            daemon.stop()
    for program, problem in failures.items():
        print(f"FAILED {program.relative_to(suite)}: {problem}")
    print(f"{len(programs) - len(failures)} of {len(programs)} programs passed.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
