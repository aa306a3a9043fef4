"""Where a tenant's `memory` goes, and what is given up when it is short."""

import pytest
from api import fails

KIB, MIB = 1 << 10, 1 << 20
# What a runtime such as Go's does: it grows its memory until that is refused, and then gives up.
GROWER = b"""(module
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory 1)
  (func $fill (export "fill") (loop $more (br_if $more (i32.ne (memory.grow (i32.const 16)) (i32.const -1)))))
  (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
  (func (export "trap") unreachable)
  (func (export "fill_and_trap") (call $fill) unreachable)
  (func (export "fill_and_exit") (param i32) (call $fill) (call $exit (local.get 0)))
  (func (export "overstep_and_trap") (drop (memory.grow (i32.const 65536))) unreachable))"""


@pytest.fixture
def grower(daemon):
    vm = daemon.add_tenant("acme", memory="32MiB")
    vm.Compile(name="grower", source=GROWER)
    return vm


def test_a_guest_that_dies_of_a_refused_grow_is_out_of_memory(daemon, grower):
    with fails("RESOURCE_EXHAUSTED", "`memory`", "memory.grow", "unreachable") as trap:
        grower.call("fill_and_trap", module="grower")
    with fails("RESOURCE_EXHAUSTED", "`memory`", "memory.grow", "exited with code 2") as exit:
        grower.call("fill_and_exit", 2, module="grower")
    assert (trap.fault.kind, exit.fault.kind) == ("out_of_memory", "out_of_memory")
    assert daemon.metric("tenure_calls_total", tenant="acme", outcome="out_of_memory") == 2


def test_other_failures_are_not_blamed_on_memory(grower):
    grower.call("fill_and_exit", 0, module="grower")
    with fails("ABORTED", "unreachable") as past_its_maximum:
        grower.call("overstep_and_trap", module="grower")
    grower.CreateInstance(name="survivor", module="grower")
    assert grower.number("grow", 1024, instance="survivor") == -1
    with fails("ABORTED", "unreachable") as later:
        grower.call("trap", instance="survivor")
    assert (past_its_maximum.fault.kind, later.fault.kind) == ("trap", "trap")


def test_the_parts_add_up_to_what_is_charged(daemon, grower):
    for name, pages in ("large", 159), ("small", 15):
        grower.CreateInstance(name=name, module="grower", volatile=True)
        grower.call("grow", pages, instance=name)
    listing = grower.ListInstances()
    parts = dict(listing.memory.bytes)
    assert listing.memory.limit_bytes == 32 * MIB
    assert parts["linear_memories"] == 11 * MIB
    assert [instance.memory_bytes // KIB for instance in listing.instances] == [10 * 1024, 1024]
    assert sum(instance.memory_bytes for instance in listing.instances) == 11 * MIB + parts["instances"]
    assert all(0 < parts[part] < 2 * MIB for part in ("instances", "stacks", "modules", "code"))
    assert sum(parts.values()) == daemon.metric("tenure_memory_bytes", tenant="acme")
    assert grower.InspectHeap().memory.bytes["linear_memories"] == 11 * MIB


def pages_of(method, **fields):
    pages = [method(**fields)]
    while pages[-1].next_page_token:
        pages.append(method(page_token=pages[-1].next_page_token, **fields))
    return pages


@pytest.mark.parametrize("page_size, sizes", [(0, [6]), (1, [1] * 6), (3, [3, 3]), (4, [4, 2]), (9, [6])])
def test_instances_and_functions_come_in_pages(grower, page_size, sizes):
    for name in "fbdaec":
        grower.CreateInstance(name=name, module="grower")
    pages = pages_of(grower.ListInstances, page_size=page_size)
    assert [len(page.instances) for page in pages] == sizes
    assert "".join(instance.name for page in pages for instance in page.instances) == "abcdef"

    pages = pages_of(grower.GetModule, name="grower", page_size=page_size)
    assert [len(page.functions) for page in pages] == sizes
    assert [function for page in pages for function in page.functions] == [*grower.GetModule(name="grower").functions]
    assert [len(page.exports) for page in pages] == [6] + [0] * (len(sizes) - 1)


def test_a_listing_goes_on_after_a_deletion_but_not_in_another_module(grower):
    for name in "abc":
        grower.CreateInstance(name=name, module="grower")
    token = grower.ListInstances(page_size=2).next_page_token
    grower.DeleteInstance(name="b")
    assert [instance.name for instance in grower.ListInstances(page_token=token).instances] == ["c"]

    token = grower.GetModule(name="grower", page_size=2).next_page_token
    with fails("INVALID_ARGUMENT", "page_token"):
        grower.GetModule(name="grower", page_token="99" + token)
    grower.Compile(name="grower", source=GROWER + b" ")
    with fails("FAILED_PRECONDITION", "replaced"):
        grower.GetModule(name="grower", page_token=token)
