"""Guests that are built for threads, and never start one."""

import time

from api import fails

WAITER = b"""(module
  (import "env" "memory" (memory 1 1 shared))
  (export "memory" (memory 0))
  (func (export "count") (result i32)
    (drop (i32.atomic.rmw.add (i32.const 8) (i32.const 5)))
    (i32.atomic.load (i32.const 8)))
  (func (export "wait") (param $milliseconds i32) (result i32)
    (memory.atomic.wait32 (i32.const 0) (i32.const 0)
      (i64.mul (i64.extend_i32_s (local.get $milliseconds)) (i64.const 1000000)))))"""


def test_each_instance_gets_the_shared_memory_that_it_imports(vm):
    vm.Compile(name="waiter", source=WAITER)
    assert [vm.number("count", module="waiter") for _ in range(2)] == [5, 5]
    with fails("INVALID_ARGUMENT", "unknown import"):
        vm.Compile(name="private", source=b'(import "env" "memory" (memory 1 1))')


def test_a_wait_lasts_until_its_timeout_or_the_calls(daemon):
    vm = daemon.add_tenant("acme", timeout="2s")
    vm.Compile(name="waiter", source=WAITER)
    start = time.monotonic()
    reply = vm.call("wait", 300, module="waiter")
    assert reply.results[0].i32 == 2 and time.monotonic() - start >= 0.3 and reply.usage.cpu_ns < 100e6
    with fails("DEADLINE_EXCEEDED"):
        vm.call("wait", 3_600_000, module="waiter")
    with fails("ABORTED", "deadlock"):
        vm.call("wait", -1, module="waiter")
