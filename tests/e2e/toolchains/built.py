"""Where `make test-guests` has put things, and a running `vmctl serve` with curl as its client."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import BIN, BUILD, ROOT, wait_until

RECIPES = BUILD / "recipes"
PEERS = Path(os.environ.get("TENURE_PEERS", Path.home() / ".cache/tenure-peers"))
SAMPLES = Path(os.environ.get("TENURE_SHARED", ROOT / "../shared")) / "components/wasm"
CURL = ["curl", "--silent", "--noproxy", "*", "--max-time", "120"]


@dataclass
class Answer:
    status: int
    head: list[str]
    body: bytes
    is_whole: bool

    @property
    def text(self):
        return self.body.decode()

    def headers(self, name):
        return [value for key, _, value in (line.partition(": ") for line in self.head) if key.lower() == name]


def curl(url, *flags, body=None):
    command = [*CURL, "--include", "--header", "Expect:", *flags]
    command += [] if body is None else ["--data-binary", "@-"]
    done = subprocess.run([*command, url], input=body or b"", capture_output=True)
    head, _, content = done.stdout.partition(b"\r\n\r\n")
    assert head, f"curl exited with {done.returncode}"
    lines = head.decode().split("\r\n")
    return Answer(int(lines[0].split()[1]), lines[1:], content, done.returncode == 0)


class Served:
    def __init__(self, log_path, module, *flags):
        self.log_path = log_path
        with open(log_path, "wb") as log:
            command = [BIN / "vmctl", "serve", module, "--listen", "127.0.0.1:0", *flags]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def log(self):
        return self.log_path.read_text(errors="replace")

    def wait_until_ready(self):
        wait_until(lambda: re.search(r" at http://\S+\n", self.log()) or self.process.poll() is not None, 120)
        assert self.process.poll() is None, self.log()
        self.url = re.search(r" at (http://\S+)", self.log()).group(1)
        return self

    def curl(self, path, *flags, body=None):
        return curl(self.url + path, *flags, body=body)
