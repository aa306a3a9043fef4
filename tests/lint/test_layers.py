"""The checker of includes, on small made-up trees."""

import subprocess
import sys

import layers
import pytest
from layers import Folder

FOLDERS = {
    "base/": Folder(),
    "runtime/": Folder(layers=("heap/", "jit/", "vm.")),
    "worker/": Folder(("runtime/vm.h",), has_acyclic_modules=True),
}


def complaints(tree, folders=FOLDERS):
    """`tree` gives each file's includes. Returns the first line of each complaint."""
    files = {
        path: "".join(f"#include {name}\n" if name[0] == "<" else f'#include "{name}"\n' for name in names.split())
        for path, names in tree.items()
    }
    return [complaint.splitlines()[0] for complaint in layers.check(files, folders)]


def test_a_tree_that_follows_the_rules_passes():
    tree = {
        "runtime/heap/heap.c": "runtime/heap/heap.h base/list.h <stdio.h>",
        "runtime/jit/emit.c": "runtime/jit/emit.h runtime/jit/ir/graph.h runtime/heap/heap.h",
        "runtime/jit/ir/graph.c": "runtime/jit/code.h",
        "runtime/vm.c": "runtime/vm.h runtime/jit/emit.h",
        "worker/main.c": "runtime/vm.h <uv.h>",
        "tests/any_test.c": "runtime/heap/heap.h worker/main.h",
    }
    assert complaints(tree) == []


@pytest.mark.parametrize(
    "path, header, reason",
    [
        ("base/list.h", "runtime/vm.h", "base/ may include only base/"),
        ("worker/main.c", "runtime/heap/heap.h", "worker/ may include only worker/, base/, runtime/vm.h"),
        ("worker/main.c", "worker/../runtime/heap/heap.h", "worker/ may include only"),
        ("runtime/heap/heap.c", "runtime/jit/code.h", "runtime/jit/ is above runtime/heap/"),
        ("runtime/jit/emit.c", "runtime/vm.h", "runtime/vm. is above runtime/jit/"),
        ("runtime/jit/emit.c", "<uv.h>", "none of the service's libraries"),
        ("worker/main.c", "<runtime/heap/heap.h>", "worker/ may include only"),
    ],
)
def test_a_forbidden_include_is_named(path, header, reason):
    (complaint,) = complaints({path: header})
    assert complaint.startswith(f"{path}:1: includes {header.strip('<>')}") and reason in complaint


def test_a_new_folder_needs_a_place_in_the_table():
    assert complaints({"runtime/new/a.c": ""}) == ["runtime/new/a.c: is in none of the layers of runtime/"]


@pytest.mark.parametrize(
    "tree, cycle",
    [
        ({"worker/a.c": "worker/b.h", "worker/b.c": "worker/a.h"}, "a -> b -> a"),
        ({"worker/a.h": "worker/b.h", "worker/b.c": "worker/c.h", "worker/c.c": "worker/a.h"}, "a -> b -> c -> a"),
        ({"worker/x/a.c": "worker/y/b.h", "worker/y/c.c": "worker/x/d.h"}, "x/ -> y/ -> x/"),
        ({"worker/a.c": "worker/a/b.h", "worker/a/c.c": "worker/a.h"}, "a -> a/ -> a"),
    ],
)
def test_a_cycle_of_subfolders_is_found_anywhere_and_one_of_modules_where_asked(tree, cycle):
    assert complaints(tree) == [f"worker/: a cycle: {cycle}"]
    assert complaints(tree, {"worker/": Folder()}) == (complaints(tree) if cycle.startswith("x/") else [])


def test_a_long_file_is_refused():
    assert complaints({"tests/a.c": "<a.h> " * 800}) == []
    assert complaints({"tests/a.c": "<a.h> " * 801}) == ["tests/a.c: 801 lines are more than 800"]


def test_the_command_fails_on_a_complaint_or_on_no_files(tmp_path):
    def run(*paths):
        return subprocess.run([sys.executable, layers.__file__, *paths], cwd=tmp_path, capture_output=True, text=True)

    assert run().returncode == 1 and "No C files" in run().stderr
    (tmp_path / "base").mkdir()
    (tmp_path / "base/good.c").touch()
    (tmp_path / "base/bad.c").write_text('#include "daemon/daemon.h"\n')
    assert (run("base/good.c").returncode, run("base").returncode) == (0, 1)
