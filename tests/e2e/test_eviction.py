"""Loaded modules are a cache: a worker gives them up for anything else, and gets them again when they are called."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from api import fails
from harness import built_guest

MIB = 1 << 20
COPIES = 80


def source(number):
    """Once loaded it holds many times its own size, as Kotlin's modules do."""
    return f"""(module (type $bytes (array (mut i8))) (memory 0) {"(func)" * 4000}
      (func (export "f") (result i32) (i32.const {number}))
      (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
      (func (export "array") (param i32) (result i32) (array.len (array.new_default $bytes (local.get 0)))))""".encode()


@pytest.fixture
def crowded(daemon):
    vm = daemon.add_tenant("acme", memory="24MiB")
    for number in range(COPIES):
        vm.Compile(name=f"m{number}", source=source(number))
        assert vm.number("f", module=f"m{number}") == number
    return vm


def test_modules_are_evicted_by_what_they_hold(daemon, crowded):
    assert 8 < daemon.metric("tenure_modules", tenant="acme") < COPIES / 2
    with ThreadPoolExecutor(6) as pool:
        numbers = [number * 7 % COPIES for number in range(4 * COPIES) for _ in range(2)]
        assert list(pool.map(lambda number: crowded.number("f", module=f"m{number}"), numbers)) == numbers


@pytest.mark.parametrize(("function", "argument", "result"), [("grow", 16 * 16, 0), ("array", 16 * MIB, 16 * MIB)])
def test_modules_make_way_when_memory_is_short(crowded, function, argument, result):
    assert crowded.number(function, argument, module=f"m{COPIES - 1}") == result
    assert [crowded.number("f", module=f"m{number}") for number in range(COPIES)] == list(range(COPIES))


def test_two_hundred_kotlin_modules_can_all_be_called(daemon):
    vm = daemon.add_tenant("acme", memory="64MiB")
    kotlin = built_guest("rules").read_bytes()
    for number in range(200):
        vm.Compile(name=f"k{number}", source=kotlin + b"\x00\x02\x00" + bytes([number]))
        vm.CreateInstance(name="once", module=f"k{number}")
        vm.DeleteInstance(name="once")
    assert daemon.metric("tenure_modules", tenant="acme") < 200


def test_a_module_stays_while_an_instance_has_it(crowded):
    crowded.CreateInstance(name="kept", module="m0")
    assert crowded.number("grow", 1000, module="m1") == -1
    crowded.DeleteModule(name="m0")
    assert crowded.number("f", instance="kept") == 0


def test_an_evicted_module_can_be_replaced_and_deleted(crowded):
    crowded.Compile(name="m0", source=source(1000))
    assert crowded.number("f", module="m0") == 1000
    crowded.DeleteModule(name="m1")
    with fails("NOT_FOUND"):
        crowded.call("f", module="m1")
