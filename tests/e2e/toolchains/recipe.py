"""The recipes of docs/guests.md. Under a language's heading, `sh` blocks build and `console` blocks show a run.

usage: recipe.py LANGUAGE    prints the commands that build
"""

import re
import sys
from pathlib import Path

MANUAL = Path(__file__).resolve().parents[3] / "docs/guests.md"


def sections():
    recipes = re.search(r"^## Recipes\n(.*?)^## ", MANUAL.read_text(), re.S | re.M).group(1)
    return dict(re.findall(r"^### (\w+)\n(.*?)(?=^### |\Z)", recipes, re.S | re.M))


def blocks(language, kind):
    found = re.findall(rf"^```{kind}\n(.*?)^```", sections()[language], re.S | re.M)
    assert found, f"{language} has no {kind} block"
    return "".join(found)


if __name__ == "__main__":
    print(blocks(sys.argv[1], "sh"), end="")
