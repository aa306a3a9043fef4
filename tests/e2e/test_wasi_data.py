"""wasi:logging, wasi:config and wasi:keyvalue, as components see them."""

import base64
import functools
import random

import pytest
from api import fails
from components import invoke, world_guest
from harness import wait_until

OK = {"ok": None}


@pytest.fixture
def vm(daemon):
    vm = daemon.add_tenant("acme")
    vm.Compile(name="data", source=world_guest("data").read_bytes())
    return vm


@pytest.fixture
def call(vm):
    return functools.partial(invoke, vm, module="data")


def found(text):
    return {"ok": base64.b64encode(text.encode()).decode()}


def test_a_message_is_a_line_in_the_log(vm, call):
    call("log", "warn", "cart", "nearly full")
    call("log", "info", "", "100%s")
    wait_until(lambda: [entry.text for entry in vm.GetLogs()] == [b"warn cart: nearly full\n", b"info: 100%s\n"])


def test_every_version_of_config_sees_variables_as_they_are_now(daemon, vm):
    vm.CreateInstance(name="early", module="data", env={"OWN": "hidden"})
    call = functools.partial(invoke, vm, instance="early")
    assert call("variable", 0, "KEY") == OK
    daemon.vmctl("-t", "acme", "env", "set", "KEY", stdin=b"a=b")
    assert [call("variable", version, "KEY") for version in range(3)] == [{"ok": "a=b"}] * 3
    assert [call("variable", 0, name) for name in ("KE", "KEY=a", "", "OWN")] == [OK] * 4
    assert call("variables") == {"ok": [["KEY", "a=b"]]}


def test_random_operations_agree_with_a_dictionary(call):
    chance, model = random.Random(7), {}
    for step in range(150):
        keys = chance.sample(["a", "b", "ab", "é", "key 5"], chance.randint(1, 3))
        pairs = [[key, chance.choice(["", f"value {step}"])] for key in keys]
        match chance.randrange(4):
            case 0:
                assert call("set", *pairs[0]) == OK
                model.update(pairs[:1])
            case 1:
                assert call("set-many", pairs) == OK
                model.update(pairs)
            case 2:
                assert call("delete", keys[0]) == call("delete-many", keys[1:]) == OK
                model = {key: value for key, value in model.items() if key not in keys}
            case 3:
                assert call("exists", keys[0]) == {"ok": keys[0] in model}
                assert call("get", keys[0]) == (found(model[keys[0]]) if keys[0] in model else OK)
                assert call("get-many", keys) == {"ok": [[key, model[key]] if key in model else None for key in keys]}


@pytest.mark.parametrize("function", ["list-keys", "list-counted"])
@pytest.mark.parametrize("keeps_handle", [False, True])
def test_a_cursor_leads_through_all_keys(vm, call, function, keeps_handle):
    assert call(function, None) == {"ok": {"keys": [], "cursor": None}}
    keys = [f"{number:04}" for number in range(2500)]
    for start in range(0, len(keys), 500):
        assert call("set-many", [[key, ""] for key in keys[start : start + 500]]) == OK
    if keeps_handle:
        vm.CreateInstance(name="lister", module="data")
        call = functools.partial(invoke, vm, instance="lister")
    for _ in range(2):
        pages = [call(function, None)["ok"]]
        while pages[-1]["cursor"] is not None:
            pages.append(call(function, pages[-1]["cursor"])["ok"])
        assert len(pages) > 1 and [key for page in pages for key in page["keys"]] == keys
    assert call("list-counted", 2497) == {"ok": {"keys": keys[-3:], "cursor": None}}
    assert call("list-counted", 2**64 - 1) == {"ok": {"keys": [], "cursor": None}}


def test_both_drafts_increment_one_number(call):
    assert call("increment-unsigned", "count", 5) == {"ok": 5}
    assert call("increment", "count", -7) == {"ok": -2}
    assert call("get", "count") == found("-2")
    call("set", "count", "many")
    assert "other" in call("increment", "count", 1)["err"]


def test_a_swap_fails_if_the_key_has_changed(vm, call):
    vm.CreateInstance(name="swapper", module="data")
    swapper = functools.partial(invoke, vm, instance="swapper")
    assert swapper("watch", "key") == OK
    call("set", "key", "")
    assert swapper("swap", "mine") is False and call("get", "key") == found("")
    assert swapper("swap", "mine") is True
    assert swapper("watch", "key") == found("mine")


def test_a_refusal_says_why(call):
    assert "key" in call("set", "k" * 5000, "value")["err"]["other"]


def test_a_bucket_outlasts_a_restart_and_a_swap_does_not(daemon, vm):
    vm.CreateInstance(name="keeper", module="data")
    assert invoke(vm, "set", "key", "value", instance="keeper") == OK
    invoke(vm, "watch", "key", instance="keeper")
    vm = daemon.restart().vm("acme")
    assert invoke(vm, "get", "key", instance="keeper") == found("value")
    with fails("ABORTED", "closed when its instance was saved"):
        invoke(vm, "swap", "new", instance="keeper")
