"""Each range that docs/settings.md states, at both ends and just past them."""

import re
import subprocess

import pytest
from api import ROOT, fails
from harness import BIN

UNITS = {"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40, "us": 10**3, "ms": 10**6, "s": 10**9}
UNITS |= {"d": 86400 * 10**9, "": 1}
SMALLEST_STEP = {"a size": "", "a duration": "ns", "a number of cores": "m", "a whole number": ""}
RANGE = re.compile(r"^\| `(\S+)` .* \| (a [a-z ]+) from (\S+) to ([^\s,]+)(, or none)?", re.MULTILINE)
TENANT_ROWS, DAEMON_ROWS = (ROOT / "docs/settings.md").read_text().split("## Options of the daemon")


def ranges(rows):
    """For each key, the texts at the ends of its range, and those one step outside it."""
    for key, kind, *ends, or_none in RANGE.findall(rows):
        scale = 1000 if kind == "a number of cores" else 1
        parts = [re.fullmatch(r"([\d.]+)(\D*)", end).groups() for end in ends]
        low, high = (round(float(number) * scale) * UNITS[unit] for number, unit in parts)
        # Where "none" is allowed, 0 says the same.
        below = -1 if or_none and low == 1 else low - 1
        yield key, ends, [f"{number}{SMALLEST_STEP[kind]}" for number in (below, high + 1)]


def check(home, text):
    (home / "t.yaml").write_text(text)
    return subprocess.run([BIN / "tenured", "--config", home / "t.yaml", "--check"], capture_output=True, text=True)


def test_the_settings_of_a_tenant(daemon):
    rows = list(ranges(TENANT_ROWS))
    assert len(rows) == TENANT_ROWS.partition("<!-- Generated")[2].count(" | a ") - TENANT_ROWS.count(" | a list")
    for key, inside, outside in rows:
        for text in inside:
            assert daemon.admin().UpdateTenant(name="default", settings={key: text}).settings[key] == text
        for text in outside:
            with fails("INVALID_ARGUMENT", f"{key}: expected"):
                daemon.admin().UpdateTenant(name="default", settings={key: text})
            done = daemon.vmctl("tenant", "update", "default", "--set", f"{key}={text}", check=False)
            assert done.returncode == 2 and f"{key}: expected".encode() in done.stderr


def test_zero_stands_for_none(daemon):
    settings = daemon.admin().UpdateTenant(name="default", settings={"max_rate": "0", "cpu": "0"}).settings
    assert (settings["max_rate"], settings["cpu"]) == ("none", "none")


@pytest.mark.parametrize(("key", "inside", "outside"), ranges(DAEMON_ROWS))
def test_the_options_of_the_daemon(home, key, inside, outside):
    for text in inside:
        assert check(home, f"{key}: {text}").returncode == 0
    for text in outside:
        assert f"t.yaml:1: {key}: expected" in check(home, f"{key}: {text}").stderr


@pytest.mark.parametrize(
    ("template", "longest"), [("state_dir: /{}", 511), ("defaults: {{jit.dump: /{}}}", 511), ("listen: unix:/{}", 107)]
)
def test_the_length_of_a_value(home, template, longest):
    assert check(home, template.format("x" * (longest - 1))).returncode == 0
    assert f"longer than {longest} bytes" in check(home, template.format("x" * longest)).stderr


def test_the_file_may_declare_max_tenants_and_max_modules(home):
    (home / "m.wat").write_text("(module)")
    text = "max_tenants: {}\ntenants: {{a: {{max_modules: {}, modules: {{m: m.wat, n: m.wat}}}}, b: }}"
    assert check(home, text.format(2, 2)).returncode == 0
    assert "max_tenants" in check(home, text.format(1, 2)).stderr
    assert "max_modules" in check(home, text.format(2, 1)).stderr
