#!/usr/bin/env python3
"""Copies a folder of scripts, with each component's text turned into the binary format, which is all that Tenure reads.

Every command stays on its line. The parser is that of wasm-tools, from the `wasmtime` package in requirements.txt.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import wasmtime  # type: ignore[import-not-found,unused-ignore]

TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|;;.*|\(;[\s\S]*?;\)|[()]')
HEAD = re.compile(r"\(component(?P<definition>\s+definition)?(?P<name>\s+\$\S+)?\s*(?P<form>\w*)")


def lists_in(text: str) -> Iterator[tuple[int, int]]:
    """Where each outermost list starts and ends."""
    depth = start = 0
    for token in TOKEN.finditer(text):
        if token[0] == "(":
            start = token.start() if depth == 0 else start
            depth += 1
        elif token[0] == ")":
            depth -= 1
            if depth == 0:
                yield start, token.end()


def escaped(binary: bytes) -> str:
    return "".join(chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\' else f"\\{byte:02x}" for byte in binary)


def convert_command(command: str) -> str:
    head = HEAD.match(command)
    if not head:
        start, end = next(lists_in(command[1:]), (0, 0))
        inner = command[start + 1 : end + 1]
        return command.replace(inner, convert_command(inner), 1) if HEAD.match(inner) else command
    if head["form"] in ("binary", "instance"):
        return command
    binary = wasmtime.wat2wasm("(component " + (head["name"] or "") + " " + command[head.start("form") :])
    words = ["component", *(head[part].strip() for part in ("definition", "name") if head[part]), "binary"]
    return f'({" ".join(words)} "{escaped(bytes(binary))}")' + "\n" * command.count("\n")


def convert(text: str, name: str, left_out: set[str]) -> str | None:
    """Takes the places that it finds out of `left_out`. Gives nothing if no command remains."""
    pieces = []
    done = kept = 0
    for start, end in lists_in(text):
        pieces.append("\n" * text.count("\n", done, start))
        place = f"{name}:{text.count(chr(10), 0, start) + 1}"
        if place in left_out:
            left_out.remove(place)
            pieces.append("\n" * text.count("\n", start, end))
        else:
            kept += 1
            try:
                pieces.append(convert_command(text[start:end]))
            except wasmtime.WasmtimeError as error:
                sys.exit(f"{place}: {error}")
        done = end
    return "".join(pieces).rstrip() + "\n" if kept else None


def read_places(path: Path) -> set[str]:
    """Each line is a script and the lines of commands in it, under a comment that gives the reason."""
    rows = (line.split() for line in path.read_text().splitlines() if line and not line.startswith("#"))
    return {f"{script}:{line}" for script, *lines in rows for line in lines}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--left-out", type=Path, help="a list of commands to leave out")
    options = parser.parse_args()
    left_out = read_places(options.left_out) if options.left_out else set()
    scripts = sorted(options.source.rglob("*.wast"))
    if not scripts:
        sys.exit(f"No scripts in {options.source}.")
    for script in scripts:
        name = script.relative_to(options.source)
        if converted := convert(script.read_text(), str(name), left_out):
            (options.target / name).parent.mkdir(parents=True, exist_ok=True)
            (options.target / name).write_text(converted)
    if left_out:
        sys.exit(f"No commands start at {', '.join(sorted(left_out))}.")


if __name__ == "__main__":
    main()
