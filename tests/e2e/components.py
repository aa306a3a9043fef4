"""The guests of tests/world/, and their typed calls."""

import json

from api import ROOT


def world_guest(name):
    return ROOT / "tests/world/guests" / f"{name}.wasm"


def invoke(vm, function, *arguments, **fields):
    """Returns the result, parsed."""
    results = vm.Execute(function=function, args=[{"json": json.dumps(each)} for each in arguments], **fields).results
    return json.loads(results[0].json) if results else None
