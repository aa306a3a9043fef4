"""A component's functions, called with JSON."""

import base64
import json
import math
import random
import struct

import pytest
from api import fails
from harness import built_guest

ITEM = {"sku": "A", "unit-price": 5, "note": None, "color": "red", "rights": [], "shape": {"point": None}}


@pytest.fixture
def vm(daemon):
    vm = daemon.add_tenant("acme", max_output="1MiB")
    vm.Compile(name="typed", source=built_guest("typed").read_bytes())
    return vm


def echo(vm, function, text, kind="json"):
    (result,) = vm.Execute(module="typed", function=function, args=[{kind: text}]).results
    return result.json


def item(**changes):
    return json.dumps([ITEM, {**ITEM, **changes}])


def test_each_type_has_its_form(vm):
    for function, given, expected in [
        ("bools", "[true, false]", "[true,false]"),
        ("s8s", "[-128, 127, 1e2, -0]", "[-128,127,100,0]"),
        ("u64s", '[9007199254740992, 9007199254740993, "7"]', '[9007199254740992,"9007199254740993",7]'),
        ("u64s", "[18446744073709551615, 1]", '["18446744073709551615",1]'),
        ("s64s", '[-9223372036854775808, "-3"]', '["-9223372036854775808",-3]'),
        ("f32s", '[0.1, 3, "NaN", "-Infinity"]', '[0.1,3,"NaN","-Infinity"]'),
        ("f32s", "[7.0385307e-26]", "[7.0385307e-26]"),  # With a digit fewer, its double narrows to the next float.
        ("f64s", "[0.1, -0.0, 5e-324, 100000000000000000000]", "[0.1,-0,5e-324,1e+20]"),
        ("f64s", "[-0, 0, -0.5, -0e0, 1e-0]", "[-0,0,-0.5,-0,1]"),
        ("f64s", "[-100000000000000000, 100000000000000000000]", "[-1e+17,1e+20]"),
        ("pairs", '[[-0, "AA=="]]', '[[0,"AA=="]]'),
        ("by-name", '{"-0": -0}', '{"-0":0}'),
        ("chars", r'["a", "\u0000", "\ud83d\ude00"]', '["a","\\u0000","😀"]'),
        ("text", r'"a\u0000\"\n"', r'"a\u0000\"\n"'),
        ("bytes", '"AAH/"', '"AAH/"'),
        ("bytes", "[0, 1, 255]", '"AAH/"'),
        ("pairs", '[[-1, ""]]', '[[-1,""]]'),
        ("options", '[null, {"some": null}, {"some": 3}]', '[null,{"some":null},{"some":3}]'),
        ("results", '[{"ok": 1}, {"err": "no"}]', '[{"ok":1},{"err":"no"}]'),
        ("by-name", '{"b": 1, "": 2}', '{"b":1,"":2}'),
        ("by-name", '[["b", 1]]', '{"b":1}'),
        ("by-number", '[[1, "b"]]', '[[1,"b"]]'),
        (
            "items",
            '[{"shape": "point", "rights": ["run", "read"], "color": "dark-green", "unit-price": 2, "sku": "é"}]',
            '[{"sku":"é","unit-price":2,"note":null,"color":"dark-green","rights":["read","run"],"shape":{"point":null}}]',
        ),
    ]:
        assert echo(vm, function, given) == expected


def test_random_values_come_back(vm):
    rng = random.Random(7)
    for _ in range(20):
        integers = [rng.getrandbits(rng.randint(1, 64)) for _ in range(50)]
        assert [int(each) for each in json.loads(echo(vm, "u64s", json.dumps(integers)))] == integers
        reals = [real for (real,) in struct.iter_unpack("d", rng.randbytes(400)) if real - real == 0]
        assert json.loads(echo(vm, "f64s", json.dumps(reals)), parse_int=float) == reals
        text = "".join(chr(rng.choice([rng.randrange(128), rng.randrange(0xD800), 0x10FFFF])) for _ in range(50))
        assert json.loads(echo(vm, "text", json.dumps(text))) == text
        data = json.dumps(base64.b64encode(rng.randbytes(rng.randrange(50))).decode())
        assert echo(vm, "bytes", data) == data


def test_a_wrong_argument_is_refused_with_its_path(vm):
    for function, given, message in [
        ("items", item(**{"unit-price": -1}), "x[1].unit-price must be u32, not -1"),
        ("items", item(sku=7), "x[1].sku must be string, not 7"),
        ("items", item(colour="red"), 'x[1]: item has no field "colour"'),
        ("items", '[{"sku": "A"}]', 'x[0]: it lacks the field "unit-price"'),
        ("items", item(color="blue"), 'x[1].color: color has no case "blue"'),
        ("items", item(rights=["read", "fly"]), 'x[1].rights: rights has no flag "fly"'),
        ("items", item(shape={"circle": "big"}), 'x[1].shape.circle must be f64, not "big"'),
        ("items", item(shape={"point": 1}), 'x[1].shape: no payload but null goes with "point"'),
        ("items", item(shape="circle"), "x[1].shape.circle must be f64, not null"),
        ("items", '[{"sku": "A", "sku": "B"}]', "duplicate object key"),
        ("items", "[{", "x must be list<item> in JSON"),
        ("items", '[\n{"sku": "A",\n}]', "at line 3, column 1"),
        ("items", "", "x must be list<item> in JSON, and is empty"),
        ("items", "{}", "x must be list<item>, not an object"),
        ("items", "[" * 100000, "maximum parsing depth"),
        ("s8s", "[128]", "x[0] must be s8, not 128"),
        ("s8s", "[-129]", "x[0] must be s8, not -129"),
        ("u16s", "[1.5]", "x[0] must be u16, not 1.5"),
        ("u16s", '["1"]', 'x[0] must be u16, not "1"'),
        ("u64s", "[18446744073709551616]", "x[0] must be u64"),
        ("u64s", "[1e19]", "x[0] must be u64"),
        ("s64s", '["9223372036854775808"]', "x[0] must be s64"),
        ("f32s", "[1e39]", "x[0] must be f32"),
        ("chars", '["ab"]', "x[0] must be char"),
        ("bytes", '"a b!"', "x must be list<u8>, in base64"),
        ("pairs", "[[1]]", "x[0] must be tuple<s32, list<u8>>, an array of exactly 2"),
        ("options", "[3]", "x[0] must be option<option<u8>>"),
        ("by-name", '{"a": true}', "x.a must be u32, not true"),
        ("text", "5", "x must be string, not 5"),
    ]:
        with fails("INVALID_ARGUMENT", message):
            echo(vm, function, given)
    with fails("INVALID_ARGUMENT", "text takes 1 argument, not 0: it is func(x: string) -> string"):
        vm.Execute(module="typed", function="text")
    with fails("INVALID_ARGUMENT", "passes a resource", "func() -> handle"):
        vm.Execute(module="typed", function="open")


def test_bytes_and_numbers_may_travel_as_such(vm):
    assert vm.Execute(module="typed", function="bytes", args=[{"data": b"\0\xff"}]).results[0].data == b"\0\xff"
    assert echo(vm, "text", "é".encode(), "data") == '"é"'
    assert echo(vm, "grow", b"7\n", "data") == "7"
    assert echo(vm, "grow", 7, "i32") == "7"
    for given, expected in [(-0.0, "-0"), (0.5, "0.5"), (-math.inf, '"-Infinity"'), (math.nan, '"NaN"')]:
        assert echo(vm, "real", given, "f64") == echo(vm, "real", given, "f32") == expected
    with fails("INVALID_ARGUMENT", "not UTF-8"):
        echo(vm, "text", b"\xff", "data")


def test_a_name_may_be_short_if_it_is_unique(vm):
    for name in ("grow", "convert#grow", "convert@1.2.0#grow", "acme:shop/convert#grow", "other#twice"):
        assert echo(vm, name, "3") == "3"
    assert echo(vm, "acme:shop/convert@1.2.0#twice", "3") == "3"
    with fails("INVALID_ARGUMENT", "more than one", "acme:shop/convert@1.2.0#twice, acme:shop/other#twice"):
        echo(vm, "twice", "3")
    with fails("NOT_FOUND", 'no function "other#grow"; it has acme:shop/convert@1.2.0#grow, '):
        echo(vm, "other#grow", "3")


def test_a_named_instance_goes_on_after_a_wrong_argument_and_a_large_result(vm):
    vm.CreateInstance(name="kept", module="typed")
    assert vm.Execute(instance="kept", function="count").results[0].json == "1"
    with fails("INVALID_ARGUMENT"):
        vm.Execute(instance="kept", function="bools", args=[{"json": "[1]"}])
    with fails("RESOURCE_EXHAUSTED", "max_output"):
        vm.Execute(instance="kept", function="text", args=[{"text": "\1" * 200000}])
    assert not vm.Execute(instance="kept", function="nothing").results
    assert vm.Execute(instance="kept", function="count").results[0].json == "2"


def test_vmctl_takes_json_or_bare_text(daemon, vm):
    def run(*words, check=True):
        return daemon.vmctl("-t", "acme", *words, check=check)

    for word, printed in [("a b", '"a b"'), ('"a b"', '"a b"'), ("null", '"null"'), ("5", '"5"'), ('"a', r'"\"a"')]:
        assert run("exec", "typed", "text", word).stdout.decode() == printed + "\n"
    assert run("exec", "typed", "paint", "dark-green").stdout == b'"dark-green"\n'
    assert run("exec", "typed", "letter", "é").stdout.decode() == '"é"\n'
    assert json.loads(run("exec", "typed", "items", item()).stdout) == [ITEM, ITEM]
    assert b"crash" in run("exec", "typed", "crash", check=False).stderr
    assert run("exec", "typed", check=False).returncode == 1
    shown = " ".join(run("module", "show", "typed").stdout.decode().split())
    assert "acme:shop/convert@1.2.0#grow func func(x: u32) -> u32" in shown
    assert "results func func(x: list<result<u8, string>>) -> list<result<u8, string>>" in shown
    assert "shape type variant { circle(f64), point }" in shown
