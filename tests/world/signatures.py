#!/usr/bin/python3
"""Compares the interfaces that components may import with the WIT that WASI publishes."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

# Guests export these, or they stand for another component.
NOT_IMPORTED = {"wasi:cli/run", "wasi:http/incoming-handler", "wasi:http/handler", "wasi:keyvalue/watcher"}
TOKEN = re.compile(r"[\w-]+:[\w-]+(?:/[\w-]+)?@[\w-]+(?:\.[\w-]+)*|->|[\w-]+|[^\s%]")


def tokens_of(text):
    text = re.sub(r"//.*", "", text)
    return TOKEN.findall(re.sub(r",(\s*[})])", r"\1", text))


def statements(tokens):
    """Splits after each `;` and each block, and leaves out what is unstable."""
    start = depth = 0
    for end, token in enumerate(tokens, 1):
        depth += (token == "{") - (token == "}")
        if depth == 0 and token in ";}" and tokens[end : end + 1] != [";"]:
            statement, start = tokens[start:end], end
            if statement[:2] != ["@", "unstable"]:
                yield statement[:-1] if token == ";" else statement


def resource_items(resource, body):
    for name, *rest in statements(body):
        if name == "constructor":
            yield f"[constructor]{resource}", ["func", *rest, "->", resource]
        elif rest[1] == "static":
            yield f"[static]{resource}.{name}", rest[2:]
        else:
            yield f"[method]{resource}.{name}", rest[1:]


def items(tokens, qualify):
    """The name and the definition of each type and function of an interface."""
    for keyword, name, *rest in statements(tokens):
        if name == ":":
            yield keyword, rest
        elif keyword == "use":
            for names in " ".join(rest[2:-1]).split(","):
                yield names.split()[-1], ["use", qualify(name), names.split()[0]]
        elif keyword == "resource":
            yield name, [keyword]
            yield from resource_items(name, rest[1:-1])
        else:
            yield name, [keyword, *rest]


def read_package(paths):
    found = [statement for path in paths for statement in statements(tokens_of(path.read_text()))]
    package, version = next(statement[1] for statement in found if statement[0] == "package").split("@")

    def qualify(name):
        return name if ":" in name else f"{package}/{name}@{version}"

    return {qualify(each[1]): dict(items(each[3:-1], qualify)) for each in found if each[0] == "interface"}


def read_published(folder):
    """A release has a file for each package, and a proposal a folder."""
    packages = [[path] for path in folder.glob("[0-9]*/*.wit")]
    packages += [sorted(path.glob("*.wit")) for path in folder.glob("proposals/*")]
    return {name: interface for paths in packages for name, interface in read_package(paths).items()}


def read_offered(program):
    offered = {}
    for line in subprocess.run([program], capture_output=True, text=True, check=True).stdout.splitlines():
        name, text = line.split("\t")
        if name.startswith(" "):
            offered[next(reversed(offered))][name.strip()] = tokens_of(text)
        else:
            offered[name] = dict(items(tokens_of(text), str))
    return offered


def package_of(interface):
    return re.sub(r"/[^@]*", "", interface)


def differences(offered, published):
    packages = {package_of(name) for name in offered}
    for name, wanted in published.items():
        if package_of(name) not in packages or name.split("@")[0] in NOT_IMPORTED:
            continue
        given = offered.get(name, {})
        for item in sorted(wanted.keys() | given.keys()):
            if wanted.get(item) != given.get(item):
                ours, theirs = (" ".join(each.get(item, ["nothing"])) for each in (given, wanted))
                yield f"{name} {item}\n  offered:   {ours}\n  published: {theirs}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="print_world.c, built")
    parser.add_argument("wit", type=Path, help="the folder of WASI's releases and proposals")
    parser.add_argument("--unpublished", nargs="*", default=[], help="packages that the folder lacks")
    options = parser.parse_args()
    offered, published = read_offered(options.program), read_published(options.wit)
    checked = {name: each for name, each in offered.items() if package_of(name) not in options.unpublished}
    problems = [f"{name} is not in {options.wit}" for name in checked if name not in published]
    problems += differences(checked, published)
    if problems or not checked:
        sys.exit("\n".join(problems) or "There was nothing to check.")
    print(f"{sum(map(len, checked.values()))} types and functions in {len(checked)} interfaces are as published.")


if __name__ == "__main__":
    main()
