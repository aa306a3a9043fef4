#!/usr/bin/python3
"""Checks that each of the given C files includes only what its folder may, and is not too long."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LONGEST_FILE = 800

# The first folder that holds a file gives its rule. Every folder may include itself and base/.
MAY_INCLUDE = {
    "base/": (),
    "arch/": (),
    "config/": (),
    "proto/": ("config/",),
    "runtime/": ("arch/", "config/"),
    "worker/": ("proto/", "config/", "runtime/", "arch/"),
    "daemon/": ("proto/", "config/"),
    "client/": ("proto/", "config/"),
}
SERVICE_LIBRARIES = ("uv.h", "protobuf-c/", "nghttp2/")
ENGINE_FOLDERS = ("arch/", "config/", "runtime/")
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])(.+?)[>"]')


def is_allowed(folder: str, header: str, is_ours: bool) -> bool:
    if is_ours:
        return header.startswith((folder, "base/", *MAY_INCLUDE[folder])) and ".." not in header
    return not (folder.startswith(ENGINE_FOLDERS) and header.startswith(SERVICE_LIBRARIES))


def complaints(path: str) -> Iterator[str]:
    lines = Path(path).read_text().splitlines()
    if len(lines) > LONGEST_FILE:
        yield f"{path}: {len(lines)} lines are more than {LONGEST_FILE}"
    folder = next((folder for folder in MAY_INCLUDE if path.startswith(folder)), None)
    for number, line in enumerate(lines, 1):
        if folder and (match := INCLUDE.match(line)) and not is_allowed(folder, match[2], match[1] == '"'):
            yield f"{path}:{number}: {folder} may not include {match[2]}"


def main() -> int:
    found = [complaint for path in sys.argv[1:] for complaint in complaints(path)]
    for complaint in found:
        print(complaint, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
