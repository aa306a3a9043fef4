"""Workers that die, hang or talk nonsense, and the daemon's own end."""

import errno
import os
import re
import signal
import time
import urllib.error

import grpc
import pytest
from api import ROOT, Service, fails
from harness import BUILD, GUESTS, children_of, freeze, is_alive, wait_until

WORKER_MESSAGE_TYPES = re.findall(r"^    (WORKER_\w+),", (ROOT / "proto/worker.h").read_text(), re.MULTILINE)


def add_rogue(daemon, **settings):
    vm = daemon.add_tenant("rogue", plugins=BUILD / "tests/e2e/rogue.so", **settings)
    vm.Compile(name="rogue", source=(GUESTS / "rogue.wat").read_bytes())
    return vm


def skip_back_off(daemon, tenant):
    daemon.admin().UpdateTenant(name=tenant)


@pytest.mark.parametrize("function", ["open_file", "open_socket"])
def test_a_worker_may_open_neither_file_nor_socket(daemon, function):
    assert add_rogue(daemon).number(function, module="rogue") == errno.EPERM


def test_a_call_that_keeps_blocking_in_a_plugin_is_preempted(daemon):
    rogue = add_rogue(daemon, threads=1, timeout="none")
    napping = rogue.call("naps", 60, module="rogue", future=True)
    wait_until(lambda: daemon.running_calls("rogue"))
    assert rogue.number("open_file", module="rogue") == errno.EPERM
    assert daemon.running_calls("rogue")
    napping.cancel()


def test_garbage_from_a_worker_ends_that_worker_only(daemon, vm):
    vm.CreateInstance(name="kept", module="probe", volatile=True)
    rogue = add_rogue(daemon)
    for seed in range(1, 9):
        with fails("INTERNAL", "malformed"):
            rogue.call("send_noise", seed, module="rogue")
        skip_back_off(daemon, "rogue")
    for kind in range(len(WORKER_MESSAGE_TYPES) + 2):
        try:
            rogue.call("send_message", kind, kind + 1, module="rogue")
        except grpc.RpcError as error:
            assert (error.code().name, "malformed" in error.details()) == ("INTERNAL", True)
        skip_back_off(daemon, "rogue")
    assert rogue.number("add", 1, 2) == 3
    assert vm.number("next", instance="kept") == 1


def test_a_death_fails_begun_calls_as_internal_and_the_others_as_unavailable(daemon):
    vm = daemon.add_tenant("acme", threads=1)
    vm.CreateInstance(name="kept", module="probe", volatile=True)
    vm.call("keep", 1000)
    allocated = vm.GetGcStats().allocated_bytes
    begun = vm.call("spin", instance="kept", future=True)
    wait_until(daemon.running_calls)
    waiting = vm.call("next", instance="kept", future=True)
    wait_until(lambda: daemon.tenant("acme").calls == 2)
    os.kill(daemon.worker_pid("acme"), signal.SIGKILL)
    with fails("INTERNAL", "SIGKILL"):
        begun.result()
    with fails("UNAVAILABLE", "never began", "SIGKILL"):
        waiting.result()
    vm.call("keep", 1000)
    stats = vm.GetGcStats()
    assert stats.worker_restarts == 1 and stats.allocated_bytes >= allocated + 1_000_000
    with fails("NOT_FOUND"):
        vm.call("next", instance="kept")
    assert any(entry.kind == "worker" and b"SIGKILL" in entry.text for entry in vm.GetLogs())


def test_a_worker_that_keeps_dying_backs_off_and_comes_back(daemon):
    rogue = add_rogue(daemon)
    for _ in range(5):
        with fails("INTERNAL", "SIGABRT"):
            rogue.call("crash", module="rogue")
    with fails("UNAVAILABLE", "keeps dying", "SIGABRT"):
        rogue.call("next")
    assert daemon.tenant("rogue").state == "restarting"
    wait_until(lambda: daemon.tenant("rogue").state == "idle")
    assert rogue.number("add", 1, 2) == 3


def test_workers_that_hang_are_killed(daemon, vm):
    stuck_in_plugin = add_rogue(daemon, timeout="200ms").call("hang", module="rogue", future=True)
    freeze(daemon.worker_pid("acme"))
    with fails("UNAVAILABLE", "hung"):
        vm.call("next")
    with fails("INTERNAL", "was killed"):
        stuck_in_plugin.result()
    assert vm.number("next") == 1


def test_a_worker_that_cannot_start_says_why(daemon):
    daemon.admin().CreateTenant(name="acme", settings={"plugins": str(daemon.config)})
    with fails("UNAVAILABLE", "could not start", str(daemon.config)):
        daemon.vm("acme").Compile(name="m", source=b"(module)")
    with fails("INVALID_ARGUMENT", "absent.so"):
        daemon.admin().UpdateTenant(name="acme", settings={"plugins": str(daemon.home / "absent.so")})


def test_the_daemon_outlives_its_template(daemon, vm):
    [template] = children_of(daemon.process.pid)
    os.kill(template, signal.SIGKILL)
    wait_until(lambda: daemon.metric("tenure_worker_restarts_total") == 1)
    assert vm.number("add", 1, 2) == 3


def test_workers_die_with_the_daemon(daemon, vm):
    family = [daemon.worker_pid("acme"), *children_of(daemon.process.pid)]
    daemon.stop(signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, family)))
    daemon.start()


def test_an_idle_worker_is_stopped_unless_it_holds_an_instance(daemon):
    holder = daemon.add_tenant("holder")
    holder.CreateInstance(name="kept", module="probe", volatile=True)
    daemon.admin().UpdateTenant(name="holder", settings={"idle_timeout": "100ms"})
    idle = daemon.add_tenant("idle", idle_timeout="100ms")
    wait_until(lambda: daemon.tenant("idle").state == "idle")
    assert daemon.tenant("holder").state == "running"
    assert (idle.number("next"), holder.number("next", instance="kept")) == (1, 1)
    assert daemon.metric("tenure_worker_restarts_total") == 0


def test_sigterm_lets_running_calls_end(daemon, vm):
    health = Service(daemon.channel, "grpc.health.v1.Health").Watch()
    logs = vm.GetLogs(follow=True)
    assert next(health).status == 1
    profile = vm.Profile(duration_ms=600_000, future=True)
    sleeper = vm.call("sleep", 1500, future=True)
    wait_until(lambda: any(call.function == "sleep" for call in daemon.running_calls()))
    daemon.process.terminate()
    with fails("UNAVAILABLE", "the daemon is stopping"):
        profile.result()
    assert [reply.status for reply in health] == [2]
    with pytest.raises(urllib.error.HTTPError, match="503"):
        daemon.get("/healthz")
    with fails("UNAVAILABLE"):
        next(logs)
    with fails("UNAVAILABLE"):
        vm.call("next")
    assert sleeper.result().results[0].i32 == 1
    assert daemon.process.wait(10) == 0 and not daemon.socket.exists()


def test_an_interrupt_to_the_whole_process_group_drains_too(daemon):
    daemon.stop()
    sleeper = daemon.start(start_new_session=True).add_tenant("acme").call("sleep", 1000, future=True)
    wait_until(daemon.running_calls)
    os.killpg(daemon.process.pid, signal.SIGINT)
    assert sleeper.result().results[0].i32 == 1
    assert daemon.process.wait(10) == 0


def test_draining_ends_at_its_timeout(start_daemon):
    daemon = start_daemon(drain_timeout="200ms")
    spinning = daemon.add_tenant("acme", timeout="none").call("spin", future=True)
    wait_until(daemon.running_calls)
    daemon.process.terminate()
    with fails("INTERNAL", "stopped with the daemon"):
        spinning.result()
    assert daemon.process.wait(10) == 0


def test_lines_that_a_worker_logs_reach_the_tenant_and_cannot_flood_the_daemons_log(daemon):
    rogue = add_rogue(daemon)
    started = time.monotonic()
    for seed in range(50):
        rogue.call("send_message", WORKER_MESSAGE_TYPES.index("WORKER_LOG"), seed, module="rogue")
    assert sum(entry.kind == "worker" for entry in rogue.GetLogs()) == 50
    daemon.stop()
    assert 20 <= daemon.log().count("worker: tenant rogue") <= 21 + time.monotonic() - started
    assert all(re.match(r"\d{4}-\d\d-\d\dT", line) for line in daemon.log().rstrip().split("\n"))
