"""How many linear memories one worker has addresses for."""

import platform

import pytest
from api import fails


@pytest.mark.heavy
@pytest.mark.skipif(platform.machine() != "x86_64", reason="other targets have other amounts of address space")
@pytest.mark.parametrize(("memory", "fitting"), [(b"(memory 0)", 160), (b"(memory i64 0)", 80)])
def test_memories_end_with_the_address_space(daemon, memory, fitting):
    vm = daemon.add_tenant("acme")
    vm.Compile(name="hundred", source=memory * 100)
    for number in range(fitting):
        vm.CreateInstance(name=f"i{number}", module="hundred", volatile=True)
    with fails("RESOURCE_EXHAUSTED", "the system refused to map a linear memory"):
        for number in range(4):
            vm.CreateInstance(name=f"more{number}", module="hundred", volatile=True)
    vm.DeleteInstance(name="i0")
    assert vm.number("add", 1, 2) == 3
