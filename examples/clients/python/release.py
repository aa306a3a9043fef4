"""Releases a component: uploads it, tries a typed call, routes to it and upgrades its instances.

    python3 release.py shop.wasm /shop price '[{"sku": "A", "quantity": 2, "cents": 150}]'

If the trial call fails, the version before is made current again. See connection.py for the set-up.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import grpc
from connection import call, run


def try_out(module: str, function: str, arguments: list[str]) -> None:
    try:
        reply = call("Execute", module=module, function=function, args=[{"json": text} for text in arguments])
    except grpc.RpcError:
        if len(call("ListModuleVersions", name=module).versions) > 1:
            call("RollbackModule", name=module)
        raise
    for result in reply.results:
        print(result.json)


def instances() -> Iterator[Any]:
    token = None
    while token != "":
        page = call("ListInstances", page_size=1000, page_token=token)
        yield from page.instances
        token = page.next_page_token


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit("Usage: release.py COMPONENT PREFIX FUNCTION [JSON...]")
    path, prefix, function, *arguments = sys.argv[1:]
    module = Path(path).stem
    digest = call("Compile", name=module, source=Path(path).read_bytes()).digest
    try_out(module, function, arguments)
    call("AddRoute", prefix=prefix, module=module)
    for instance in instances():
        if instance.module == module and instance.digest != digest and not (instance.volatile or instance.stopped):
            call("UpgradeInstance", name=instance.name)
    # Guests can read both of these.
    call("SetVariable", name="RELEASE", value=digest)
    call("PutValue", bucket="releases", key=module, value=digest.encode())


run(main)
