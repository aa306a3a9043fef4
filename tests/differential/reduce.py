#!/usr/bin/env python3
"""Shrinks a module on which an engine differs from the baseline compiler, and prints what is left.

It takes some minutes. Interrupted, it prints how far it has come.
"""

import argparse
import contextlib
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import engines

Tree = list["Tree | str"]

CONSTANTS: list[Tree] = [
    *([f"{kind}.const", "1"] for kind in ("i32", "i64", "f32", "f64")),
    ["v128.const", "i64x2", "1", "1"],
    ["ref.null", "none"],
]
DECLARATIONS = {"rec", "type", "param", "result", "local", "export", "ref", "mut", "memory", "table"}
WIDTH = 110


def parse(text: str) -> Tree:
    stack: list[Tree] = [[]]
    for token in re.findall(r'\(;.*?;\)|"[^"]*"|[()]|[^\s()]+', text):
        if token == "(":
            stack.append([])
        elif token == ")":
            stack[-2].append(stack.pop())
        else:
            stack[-1].append(token)
    return stack[0]


def flat(node: Tree | str) -> str:
    return node if isinstance(node, str) else f"({' '.join(map(flat, node))})"


def pretty(node: Tree | str, indent: int = 0) -> str:
    line = flat(node)
    if isinstance(node, str) or indent + len(line) <= WIDTH:
        return line
    pieces = (
        f" {flat(part)}"
        if isinstance(part, str) or node[0] == "local"
        else "\n" + " " * (indent + 1) + pretty(part, indent + 1)
        for part in node[1:]
    )
    return f"({node[0]}{''.join(pieces)})"


def code_in(node: Tree) -> list[Tree]:
    return [part for part in node if isinstance(part, list) and part[0] not in DECLARATIONS]


def replacements(node: Tree) -> Iterator[list[Tree]]:
    """What might stand in the node's place, smallest first."""
    yield []
    if node[0] == "func":
        yield [[*(part for part in node if part not in code_in(node)), ["unreachable"]]]
    elif parts := code_in(node):
        known = [constant for constant in CONSTANTS if str(constant[0])[:3] == str(node[0])[:3]]
        yield from ([constant] for constant in known + [other for other in CONSTANTS if other not in known])
        yield from ([part] for part in parts)
        yield parts
        yield from (code_in(part) for part in parts if part[0] in ("then", "else", "do"))


def try_in_place(parent: Tree, start: int, end: int, pieces: list[Tree], differs: Callable[[], bool]) -> bool:
    before = parent[start:end]
    if sum(len(flat(piece)) for piece in pieces) >= sum(len(flat(piece)) for piece in before):
        return False
    parent[start:end] = pieces
    if differs():
        return True
    parent[start : start + len(pieces)] = before
    return False


def shrink(parent: Tree, differs: Callable[[], bool]) -> None:
    for index in reversed(range(1, len(parent))):
        while index < len(parent) and isinstance(node := parent[index], list) and node[0] not in DECLARATIONS:
            for pieces in replacements(node):
                if try_in_place(parent, index, index + 1, pieces, differs):
                    break
            else:
                # A value and what takes it off the stack can only go together.
                if index == 1 or not try_in_place(parent, index - 1, index + 1, [], differs):
                    shrink(node, differs)
                break
            if not pieces:
                break


def symptom(options: argparse.Namespace, module: Tree, scratch: Path) -> str | None:
    scratch.write_text(flat(module))
    try:
        modules = engines.split_batch(engines.generate(options, "assemble", scratch))
    except subprocess.CalledProcessError:
        return None
    [expected] = engines.transcripts(options, engines.REFERENCE, modules)
    if expected.startswith("failed") and options.engine != engines.REFERENCE:
        return None
    return engines.difference(options.engine, expected, *engines.transcripts(options, options.engine, modules))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    engines.add_options(parser)
    parser.set_defaults(timeout=1)
    parser.add_argument("seed", type=int)
    parser.add_argument("engine", choices=[*engines.CONFIGURATIONS, *engines.PEERS])
    options = parser.parse_args()
    [module] = parse(engines.generate(options, "text", options.seed).decode())
    assert isinstance(module, list)

    with tempfile.NamedTemporaryFile(suffix=".wat") as file:
        first = symptom(options, module, Path(file.name))
        if not first:
            sys.exit("There is no difference.")

        smallest = flat(module)

        def differs() -> bool:
            """In the same way: with the same failure, or without one."""
            nonlocal smallest
            now = symptom(options, module, Path(file.name))
            if now is None or (now[:60] != first[:60] if "failed" in first else "failed" in now):
                return False
            smallest = flat(module)
            return True

        size = 0
        with contextlib.suppress(KeyboardInterrupt):
            while size != (size := len(smallest)):
                shrink(module, differs)
        [module] = parse(smallest)
        assert isinstance(module, list)
        print(f";; {symptom(options, module, Path(file.name))}\n{pretty(module)}")


if __name__ == "__main__":
    main()
