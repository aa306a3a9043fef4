#!/usr/bin/env python3
"""Times typed calls, files, HTTP, buckets and durable calls, small and large, one at a time.

`make bench-interfaces` runs it. The guests are those of the tests, which do little but pass their input on.
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable, Iterator
from functools import partial

from common import GUESTS, HERE, Daemon, daemon, free_port
from crossings import MIB, median_seconds
from load import Load, grpc_load

TEST_GUESTS = HERE.parent / "tests/e2e/guests"
MODULES = [TEST_GUESTS / f"{name}.wasm" for name in ("typed", "files", "cgi", "proxy")]
MODULES += [HERE.parent / "tests/world/guests/data.wasm", GUESTS / "crossings.wat"]
ITEM = {"sku": "A-1017", "unit-price": 150, "note": None, "color": "red", "rights": ["read"], "shape": {"circle": 1.5}}
HTTP_VERSIONS: dict[str, list[str]] = {"HTTP/1.1": ["--h1"], "HTTP/2": []}
HTTP_ADDRESS = f"127.0.0.1:{free_port()}"
CONFIG = f"""
http: ["http://{HTTP_ADDRESS}"]
tenants:
  default: {{hosts: [127.0.0.1], routes: {{/proxy: proxy, /cgi: cgi}}}}
"""

# What is timed, and how to find the seconds that it takes.
Row = tuple[str, Callable[[], float]]


def round_trip(load: Load) -> float:
    load.run(0.3, connections=1)  # Warms the server up.
    return 1 / load.run(1, connections=1).calls_per_second


def execute(tenured: Daemon, request: str, *values: object, reply_bytes: int = 5) -> Callable[[], float]:
    arguments = "".join(f" args {{json: {json.dumps(json.dumps(value))}}}" for value in values)
    return lambda: round_trip(grpc_load(tenured, "default", request + arguments, reply_bytes))


def command(tenured: Daemon, *words: object, stdin: bytes = b"") -> Callable[[], float]:
    return partial(median_seconds, partial(tenured.vmctl, *words, stdin=stdin), 5)


def typed_calls(tenured: Daemon) -> Iterator[Row]:
    for title, function, value in [
        ("1 record", "items", [ITEM]),
        ("10,000 records", "items", [ITEM] * 10_000),
        ("100,000 integers", "s64s", list(range(100_000))),
        ("100,000 floats", "f64s", [number / 7 for number in range(100_000)]),
        ("1 MiB string", "text", "x" * MIB),
        ("1 MiB of base64", "bytes", "abcd" * (MIB // 4)),
    ]:
        request = f'module: "typed" function: "{function}"'
        yield title, execute(tenured, request, value, reply_bytes=len(json.dumps(value)) // 2)


def files(tenured: Daemon) -> Iterator[Row]:
    for title, count, size in [("1 file", 1, 100), ("10,000 files", 10_000, 1000), ("32 MiB file", 1, 32 * MIB)]:
        folder = tenured.socket.with_name(f"{count}x{size}")
        folder.mkdir()
        for number in range(count):
            (folder / str(number)).write_bytes(bytes(size))
        run = ["exec", "--dir", f"{folder}::/d", "files", "--"]
        yield f"{title}, read by vmctl", command(tenured, *run, "measure", "/d", "")
        write = ["make", "/d", count] if count > 1 else ["copy", "/d/0", "/d/copy"]
        yield f"{title}, and written back", command(tenured, *run, *write)


def http(tenured: Daemon) -> Iterator[Row]:
    for kind, path in [("wasi:http", "/proxy"), ("CGI", "/cgi/echo")]:
        for version, flags in HTTP_VERSIONS.items():
            for title, size in [("100 bytes", 100), ("16 MiB", 16 * MIB)]:
                url = f"http://{HTTP_ADDRESS}{path}"
                load = Load(tenured.process.pid, tenured.socket, url, bytes(size), size, flags, is_tcp=True)
                yield f"{kind}, {version}, {title} echoed", partial(round_trip, load)


def buckets(tenured: Daemon) -> Iterator[Row]:
    call = 'module: "data" function: "{}"'.format
    for title, size in [("100 bytes", 100), ("1 MiB", MIB)]:
        yield f"set {title}", execute(tenured, call("set"), "key", "x" * size)
        yield f"get {title}", execute(tenured, call("get"), "key", reply_bytes=size)
    yield "increment", execute(tenured, call("increment"), "count", 1)
    keys = [f"key{number}" for number in range(1000)]
    yield "set 1,000 keys", execute(tenured, call("set-many"), [[key, "x" * 100] for key in keys])
    yield "get 1,000 keys", execute(tenured, call("get-many"), keys, reply_bytes=100_000)
    yield "list 1,000 keys", execute(tenured, call("list-keys"), None, reply_bytes=5000)


def durable_calls(tenured: Daemon) -> Iterator[Row]:
    tenured.vmctl("instance", "create", "kept", "crossings")
    yield "change nothing", execute(tenured, 'instance: "kept" function: "nothing"')
    for title, size in [("8 bytes", 8), ("64 KiB", 64 << 10), ("16 MiB", 16 * MIB)]:
        yield f"change {title}", execute(tenured, f'instance: "kept" function: "scribble" args {{i32: {size}}}')
    yield "export 16 MiB by vmctl", command(tenured, "instance", "export", "kept", tenured.socket.with_name("kept"))


GROUPS = {"typed": typed_calls, "files": files, "http": http, "buckets": buckets, "durable": durable_calls}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"some of {', '.join(GROUPS)}")
    args = parser.parse_args()
    if unknown := set(args.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(sorted(unknown))}")
    with daemon(more_config=CONFIG) as tenured:
        for module in MODULES:
            tenured.vmctl("compile", module)
        for group in args.groups or GROUPS:
            for title, seconds in GROUPS[group](tenured):
                print(f"{group:9}{title:42}{seconds() * 1e3:9.3f} ms", flush=True)


if __name__ == "__main__":
    main()
