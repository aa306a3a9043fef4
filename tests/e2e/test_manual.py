"""The README works as written, and the manual's links lead somewhere."""

import os
import re
import subprocess

import pytest
from harness import BIN, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_first_steps_of_the_readme(home):
    steps = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    # A person takes a moment to type the next line.
    steps = steps.replace("tenured &", "tenured & trap 'kill $!; wait' EXIT; until vmctl status; do sleep 0.1; done")
    (home / "build").symlink_to(BIN.parent)
    (home / "examples").symlink_to(ROOT / "examples")
    environment = {"PATH": os.defpath, "XDG_RUNTIME_DIR": home, "TENURE_ADDR": f"unix:{home}/tenure/tenure.sock"}
    output = subprocess.check_output(["bash", "-ec", steps], cwd=home, env=environment, input=b"", timeout=120).decode()
    assert {"Hello from Tenure!", "1000", "5000000"} <= set(output.splitlines())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
