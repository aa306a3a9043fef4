"""The project's own checks fail when they find nothing to run."""

import os
import subprocess
import sys

import pytest
from harness import BIN, BUILD, ROOT

SUITE_ALONE = [
    f"--assume-old={each}" for each in ["conformance-components", "check-component-scripts", "conformance-wit"]
]


def run(*command):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=120)


def conformance(*paths):
    return run(sys.executable, "tests/wast/conformance.py", "--bin", BIN, "--tier", "baseline", *paths)


@pytest.mark.parametrize(
    "words, said",
    [
        (["conformance", "SHARED=absent", *SUITE_ALONE], "No scripts or guests in absent/spec"),
        (["conformance-wit", "SHARED=absent"], "is not in absent/wit"),
        (["test-stress", "SHARED=absent"], "No scripts or guests in absent/spec"),
        (["test-unit", "UNIT_TESTS="], "0 passed"),
        (["lint", "FILES=docs"], "Nothing to lint"),
        (["fuzz", "FUZZERS="], "names no fuzzer"),
        (["test-sanitize", "SANITIZED="], "names no target"),
    ],
)
def test_a_target_with_nothing_to_run_fails(words, said):
    done = run("make", "--silent", "--assume-old=all", f"BUILD={os.path.relpath(BUILD, ROOT)}", *words)
    assert done.returncode != 0 and said in done.stdout + done.stderr


def test_a_program_that_runs_no_test_fails():
    done = run("tests/run-unit.sh", "true")
    assert done.returncode != 0 and "after 0 tests" in done.stdout


def test_conformance_misses_nothing_that_it_was_given(home):
    (home / "good.wast").write_text("(module)")
    assert conformance(home).returncode == 0
    assert "No scripts or guests" in conformance(home, home / "absent").stderr

    (home / "empty.wast").touch()
    assert conformance(home).returncode != 0

    (home / "manifest.tsv").write_text("name\tsmall\nlost\t1\n")
    assert "lists lost" in conformance(home).stderr


def test_warnings_are_errors_only_on_request():
    def flags(*words):
        return run("make", "--dry-run", "--always-make", "build/obj/base/text.o", *words).stdout.split()

    assert "-Wall" in flags("WERROR=") and "-Werror" not in flags("WERROR=")
    assert "-Werror" in flags("WERROR=1")
