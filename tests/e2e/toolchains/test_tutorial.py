"""docs/tutorial.md, done as written in one shell, on ports that are free.

A block of `sh` must succeed, and each command of a `console` block must also print what follows it. A `diff` is
applied, and any other block is a file whose first line names it.
"""

import contextlib
import os
import re
import shlex
import signal
import subprocess

from harness import BIN, ROOT, free_port

END_OF_STEP = "-- end of step --\n"


def page_on_free_ports():
    text = (ROOT / "docs/tutorial.md").read_text()
    ports = {port: str(free_port()) for port in re.findall(r"\b\d{4}\b", re.search("Ports .* must be free", text)[0])}
    return re.sub(r'(127\.0\.0\.1(?::|", ))(\d+)', lambda found: found[1] + ports[found[2]], text)


def steps_of(page):
    """Pairs of a command and its output, which is None where the page shows none."""
    files = {}
    for kind, text in re.findall(r"^```(\w+)\n(.*?)^```", page, re.S | re.M):
        if kind == "sh":
            yield text, None
        elif kind == "console":
            yield from re.findall(r"^\$ (.*\n)((?:[^$].*\n)*)", text, re.M)
        else:
            name = text.splitlines()[0].split()[-1]
            files[name] = patched(files[name], text) if kind == "diff" else text
            yield f"printf %s {shlex.quote(files[name])} > {name}\n", None


def patched(text, diff):
    lines = diff.splitlines(keepends=True)[1:]
    old, new = ("".join(line[1:] for line in lines if line[0] == sign) for sign in "-+")
    assert text.count(old) == 1
    return text.replace(old, new)


def run_in_one_shell(commands, folder):
    """The exit status, and the output of each command."""
    script = "".join(f"{command}printf %s {shlex.quote(END_OF_STEP)}\n" for command in commands)
    environment = {key: value for key, value in os.environ.items() if not re.match("TENURE_|.*_proxy$", key, re.I)}
    environment["PATH"] = f"{BIN}:{environment['PATH']}"
    with open(folder / "output", "w+") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        shell = subprocess.Popen(["bash", "-ec", script], cwd=folder, env=environment, process_group=0, **streams)
        try:
            status = shell.wait(1200)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        output.seek(0)
        return status, output.read().split(END_OF_STEP)


def test_the_tutorial(home):
    steps = list(steps_of(page_on_free_ports()))
    assert sum(shown is not None for _, shown in steps) > 20
    status, outputs = run_in_one_shell([command for command, _ in steps], home)
    for (command, shown), output in zip(steps, outputs, strict=False):
        if shown is not None:
            assert re.fullmatch(".+".join(map(re.escape, shown.split("..."))), output), f"{command}{output}"
    assert (status, len(outputs)) == (0, len(steps) + 1), outputs[-1]
    assert "s3cret" not in "".join(outputs) + (home / "tenured.log").read_text()
