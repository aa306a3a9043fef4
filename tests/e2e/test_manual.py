"""The README works as written, and the manual's links and commands exist."""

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


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))


def test_the_commands_and_flags_that_are_shown_exist():
    reference = (ROOT / "docs/cli.md").read_text().partition("## Flags of every command")[2]
    common, *sections = reference.split("\n### ")
    commands = {text.partition("\n")[0]: flags_in(" ".join(re.findall(r"^\| `.*?`", text, re.M))) for text in sections}
    texts = [path.read_text() for path in (*PAGES, ROOT / "deploy/monitoring/alerts.yaml")]
    lines = [line for text in texts for line in re.findall(r"(?:^|[`\"]|[$|&:] )vmctl ([^`|#&\n]+)", text, re.M)]
    assert len(lines) > 200

    def exists(line):
        ours = re.sub(r"'.*?'|{{.*?}}| -- .*", "value", line)
        words = re.sub(r"^(-\S+ \S+ )*", "", ours) + " "
        allowed = [flags_in(common) | flags for name, flags in commands.items() if words.startswith(name + " ")]
        return allowed and flags_in(ours) <= allowed[0]

    assert [line for line in lines if not exists(line.strip('" '))] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
