"""The README works as written, and the manual's links lead somewhere."""

import os
import re
import subprocess

from harness import BIN, ROOT
from links import dead_links

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_first_steps_of_the_readme(home):
    steps = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    steps = "trap 'kill $!; wait' EXIT\n" + steps
    (home / "build").symlink_to(BIN.parent)
    (home / "examples").symlink_to(ROOT / "examples")
    environment = {"PATH": os.defpath, "XDG_RUNTIME_DIR": home, "TENURE_ADDR": f"unix:{home}/tenure/tenure.sock"}
    output = subprocess.check_output(["bash", "-ec", steps], cwd=home, env=environment, input=b"", timeout=120).decode()
    assert {"Hello from Tenure!", "450", "750"} <= set(output.splitlines())


def test_links():
    assert dead_links([*PAGES, ROOT / "CHANGELOG.md", ROOT / "bench/README.md"], ROOT) == []


def test_dead_links_are_found(home):
    (home / "a.md").write_text(
        "# A `b`\n```\n# code\n```\n[1](a.md#a-b) [2](#code) [3](c.md) [4](..) [5](https://a.test)"
    )
    assert dead_links([home / "a.md"], home) == ["a.md: #code", "a.md: c.md#", "a.md: ..#"]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
