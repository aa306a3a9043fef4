"""Backtraces, profiles, machine code, the heap and the barriers' counters, inside real components."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from api import fails
from built import RECIPES, SAMPLES


@pytest.fixture
def vm(daemon):
    vm = daemon.add_tenant("acme", timeout="none", **{"gc.count_barriers": "true"})
    vm.Compile(name="kotlin", source=(SAMPLES / "shop-kotlin.wasm").read_bytes())
    return vm


def add_python(daemon):
    daemon.vmctl("-t", "acme", "compile", RECIPES / "Python/shop.wasm", "--name", "python")


def price(vm, count, cents=150, **target):
    items = [{"sku": "A", "quantity": cents, "cents": cents}] * count
    return vm.Execute(function="price", args=[{"json": json.dumps(items)}], **target)


def show(daemon, *words):
    return daemon.vmctl("-t", "acme", *words).stdout.decode()


def test_a_backtrace_runs_through_a_components_modules(daemon, vm):
    add_python(daemon)
    with fails("ABORTED") as failure:
        price(vm, 3, cents=2**32 - 1, module="python")
    names = [frame.function for frame in failure.fault.backtrace]
    assert (names[0], names[-2:]) == ("abort", ["wit_dylib_pop_u64", "price"])
    assert b"OverflowError" in failure.fault.stderr


def test_a_profile_and_the_code_of_an_interpreter(daemon, vm):
    add_python(daemon)
    price(vm, 1, module="python")
    with ThreadPoolExecutor() as pool:
        profile = pool.submit(show, daemon, "profile", "--duration", "1s", "--hertz", "1000", "--folded", "-")
        while not profile.done():
            price(vm, 5000, module="python")
    assert any("price;" in stack and "_PyEval_EvalFrameDefault" in stack for stack in profile.result().splitlines())
    assert "; safepoint" in show(daemon, "disasm", "python", "_PyEval_Vector")


def test_the_heap_and_the_barriers_of_kotlin(daemon, vm):
    vm.CreateInstance(name="kept", module="kotlin")
    price(vm, 1000, instance="kept")
    assert "kotlin.collections." in show(daemon, "heap", "--all")
    assert "barrier" in show(daemon, "disasm", "kotlin", "kotlin.collections.ArrayList.<init>")
    assert daemon.metric("tenure_barrier_executions_total", tenant="acme", barrier="post") >= 1000


def test_imports_are_the_interfaces_that_the_host_must_offer(vm):
    names = [item.name for item in vm.GetModule(name="kotlin").imports]
    assert names and all(name.startswith("wasi:") for name in names)
