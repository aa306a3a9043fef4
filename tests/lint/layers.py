#!/usr/bin/python3
"""Checks which C files include which, and that none is too long.

A file may include what the tables below allow. Also, the subfolders of any folder may not include each other in a
cycle, and in some folders neither may the modules (a .c file with its header).
"""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

LONGEST_FILE = 800


@dataclass(frozen=True)
class Folder:
    may_include: tuple[str, ...] = ()  # Beside itself and base/.
    layers: tuple[str, ...] = ()  # Its parts, lowest first. Each may include those before it.
    has_acyclic_modules: bool = False


ENGINE_HEADERS = ("vm.h", "fiber.h", "inspect.h", "snapshot.h", "in_place.h")
COMPONENT_HEADERS = tuple(f"component/{name}.h" for name in ("component", "host", "conduit", "type", "value"))
ENGINE_INTERFACE = tuple(
    "runtime/" + part for part in (*ENGINE_HEADERS, *COMPONENT_HEADERS, "wasm/", "wasi/", "imports/", "world/")
)

FOLDERS = {
    "base/": Folder(),
    "arch/": Folder(),
    "config/": Folder(),
    "proto/": Folder(("config/",)),
    "runtime/": Folder(
        ("arch/", "config/"),
        layers=(
            *("wasm/", "heap/", "barrier/", *ENGINE_HEADERS, "exec/", "jit/", "native/", "wasi/", "imports/"),
            *("loader/", "component/", "world/", "snapshot/", "vm/"),
        ),
    ),
    "worker/": Folder(("proto/", "config/", *ENGINE_INTERFACE)),
    "daemon/": Folder(
        ("proto/", "config/"),
        layers=(
            *("base/", "io/", "rpc/", "store/", "tenant/", "supervisor/", "data/", "fleet/", "http/", "bundle/"),
            *("service/", "metrics/", "lifecycle.", "main."),
        ),
        has_acyclic_modules=True,
    ),
    "client/": Folder(("proto/", "config/"), layers=("tenure/", "library/", "vmctl/", "reference/")),
}
SERVICE_LIBRARIES = ("uv.h", "protobuf-c/", "nghttp2/")
ENGINE_FOLDERS = ("arch/", "config/", "runtime/")
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])(.+?)[>"]')


@dataclass(frozen=True)
class Include:
    path: str
    line: int
    header: str
    is_ours: bool

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: includes {self.header}"


Graph = dict[str, dict[str, list[Include]]]


def includes_in(path: str, text: str) -> Iterator[Include]:
    for number, line in enumerate(text.splitlines(), 1):
        if match := INCLUDE.match(line):
            yield Include(path, number, match[2], match[1] == '"' or top_of(match[2]) in FOLDERS)


def top_of(path: str) -> str:
    return path.partition("/")[0] + "/"


def layer_of(path: str, layers: tuple[str, ...]) -> int | None:
    inside = path.removeprefix(top_of(path))
    return next((index for index, layer in enumerate(layers) if inside.startswith(layer)), None)


def objection(include: Include, folder: Folder) -> str:
    top, header = top_of(include.path), include.header
    if not include.is_ours:
        is_service = top in ENGINE_FOLDERS and header.startswith(SERVICE_LIBRARIES)
        return "the engine uses none of the service's libraries" if is_service else ""
    allowed = (top, "base/", *folder.may_include)
    if ".." in header or not header.startswith(allowed):
        return f"{top} may include only {', '.join(dict.fromkeys(allowed))}"
    ours, theirs = layer_of(include.path, folder.layers), layer_of(header, folder.layers)
    if header.startswith(top) and ours is not None and theirs is not None and theirs > ours:
        return f"{top}{folder.layers[theirs]} is above {top}{folder.layers[ours]}"
    return ""


def siblings(include: Include) -> tuple[str, str, str]:
    """The deepest folder that holds both files, and the module or subfolder of it that each belongs to."""
    first, second = (
        re.findall(r"[^/]+/?", str(PurePosixPath(path).with_suffix(""))) for path in (include.path, include.header)
    )
    depth = 0
    while first[depth] == second[depth] and first[depth].endswith("/"):
        depth += 1
    return "".join(first[:depth]), first[depth], second[depth]


def graphs_by_folder(includes: list[Include], folders: dict[str, Folder]) -> dict[str, Graph]:
    graphs: dict[str, Graph] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for include in includes:
        folder, source, target = siblings(include)
        are_subfolders = source.endswith("/") and target.endswith("/")
        if (
            include.is_ours
            and source != target
            and (are_subfolders or folders[top_of(include.path)].has_acyclic_modules)
        ):
            graphs[folder][source][target].append(include)
    return graphs


def shortest_cycle(graph: Graph, start: str) -> list[str]:
    """Its nodes from `start` on, or nothing."""
    paths, seen = [[start]], set()
    for path in paths:
        for target in sorted(graph.get(path[-1], {})):
            if target == start:
                return path
            if target not in seen:
                seen.add(target)
                paths.append([*path, target])
    return []


def cycles_in(folder: str, graph: Graph) -> Iterator[str]:
    """One cycle through each node that is on any, with the includes that make it."""
    reported: set[str] = set()
    for cycle in sorted((shortest_cycle(graph, node) for node in sorted(graph)), key=len):
        if reported.issuperset(cycle):
            continue
        reported.update(cycle)
        steps = zip(cycle, [*cycle[1:], cycle[0]], strict=True)
        lines = [f"    {include}" for source, target in steps for include in graph[source][target]]
        yield "\n".join([f"{folder}: a cycle: {' -> '.join([*cycle, cycle[0]])}", *lines])


def check(files: dict[str, str], folders: dict[str, Folder]) -> Iterator[str]:
    """`files` gives the text at each path."""
    includes = []
    for path, text in files.items():
        if (length := len(text.splitlines())) > LONGEST_FILE:
            yield f"{path}: {length} lines are more than {LONGEST_FILE}"
        if folder := folders.get(top_of(path)):
            if folder.layers and layer_of(path, folder.layers) is None:
                yield f"{path}: is in none of the layers of {top_of(path)}"
            includes += includes_in(path, text)
    for include in includes:
        if reason := objection(include, folders[top_of(include.path)]):
            yield f"{include}, but {reason}"
    for path, graph in sorted(graphs_by_folder(includes, folders).items()):
        yield from cycles_in(path, graph)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="*", default=[""], help="report only what involves these files and folders")
    options = parser.parse_args()

    tops = [*FOLDERS, "tests/", "bench/", "examples/"]
    files = {str(path): path.read_text() for top in tops for path in sorted(Path(top).rglob("*.[ch]"))}
    if not files:
        sys.exit("No C files were found. Run this at the top of the tree.")
    wanted = tuple(path.removeprefix("./") for path in options.paths)
    complaints = check(files, FOLDERS)
    found = [each for each in complaints if any(line.lstrip().startswith(wanted) for line in each.splitlines())]
    for complaint in found:
        print(complaint)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
