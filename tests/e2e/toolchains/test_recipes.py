"""Each recipe of the manual prints what the manual shows."""

import os
import subprocess

import pytest
from built import RECIPES
from harness import BIN
from recipe import blocks, sections


def test_the_manual_has_these_recipes():
    assert set(sections()) >= {"C", "Go", "JavaScript", "Kotlin", "Python", "Rust"}


@pytest.mark.parametrize("language", sections())
def test_recipe(language):
    lines = blocks(language, "console").splitlines(keepends=True)
    commands = "".join(line.removeprefix("$ ") for line in lines if line.startswith("$ "))
    environment = {**os.environ, "PATH": f"{BIN}:{os.defpath}"}
    output = subprocess.check_output(
        ["bash", "-ec", commands], cwd=RECIPES / language, env=environment, input="", text=True, timeout=120
    )
    assert output == "".join(line for line in lines if not line.startswith("$ "))
