#!/usr/bin/env python3
"""Random components that are valid, end soon, and do the same on every correct engine. The commands are those of
tenure-generate. It needs the `wasmtime` package, for its text parser.

A component is a chain of two or three links, some of them wrapped in further components. Each link has its own memory
and string encoding, and calls the functions of the next with random values of random types. It hashes whatever it is
given. The last link defines a resource. The first exports `run(u32) -> u64` and `state() -> u64`, as generated modules
do. Late calls of some components pass an invalid value, and must trap.
"""

import argparse
import random
import sys
from dataclasses import dataclass

import wasmtime
from engines import HEADER, RUNS
from wit_types import HANDLES, NOMINAL, Type, TypeMaker
from wit_values import DATA_START, MEMORY_SIZE, Hasher, ValueMaker, mix

MAX_FLAT_PARAMETERS, MAX_FLAT_ASYNC_PARAMETERS, MAX_FLAT_RESULTS = 16, 4, 1
CALLBACK_EXIT, CALLBACK_YIELD = 0, 1
SUBTASK_RETURNED = 2

# Its allocator hands out noise, no better aligned than was asked. How it is called is left out of the hash, since
# Wasmtime transcodes some strings in other steps than the specification does.
LIBRARY = f"""(core module $library
  (memory (export "memory") {MEMORY_SIZE >> 16})
  (global $hash (mut i64) (i64.const 0))
  (global $next (mut i32) (i32.const {MEMORY_SIZE // 2}))
  (func $mix (export "mix") (param i64)
    (global.set $hash (i64.rotl (i64.mul (i64.add (global.get $hash) (i64.xor (local.get 0) (i64.const 1)))
      (i64.const 0x9e3779b97f4a7c15)) (i64.const 29))))
  (func (export "mix-text") (param $at i32) (param $size i32) (param $shift i32)
    {mix("(local.get $size)")}
    (local.set $size (i32.shl (local.get $size) (local.get $shift)))
    (loop (if (local.get $size) (then
      (local.set $size (i32.sub (local.get $size) (i32.const 1)))
      (call $mix (i64.load8_u (i32.add (local.get $at) (local.get $size)))) (br 1)))))
  (func (export "destroy") (param i32) {mix("(local.get 0)")})
  (func (export "hash") (result i64) (global.get $hash))
  (func (export "realloc") (param $old i32) (param $old-size i32) (param $align i32) (param $size i32) (result i32)
    (local $new i32)
    (local.set $new (i32.add (i32.and (i32.add (global.get $next) (i32.const 15)) (i32.const -16)) (local.get $align)))
    (global.set $next (i32.add (local.get $new) (local.get $size)))
    (memory.fill (local.get $new) (i32.const 0xa5) (local.get $size))
    (memory.copy (local.get $new) (local.get $old)
      (select (local.get $size) (local.get $old-size) (i32.lt_u (local.get $size) (local.get $old-size))))
    (local.get $new)))"""


@dataclass
class Function:
    name: str
    parameters: Type  # A tuple.
    result: Type | None
    is_async: bool

    def signature(self) -> str:
        parameters = "".join(f' (param "p{index}" {part})' for index, part in enumerate(self.parameters.parts))
        return " async" * self.is_async + parameters + (f" (result {self.result})" if self.result else "")


@dataclass
class Interface:
    """What each link but the first exports."""

    types: list[Type]
    functions: list[Function]
    has_resource: bool

    @property
    def has_async(self) -> bool:
        return any(function.is_async for function in self.functions)

    def type(self) -> str:
        lines = ['(export "resource" (type $resource (sub resource)))', *RESOURCE_EXPORTS] * self.has_resource
        for type in self.types:
            lines.append(f"(type {type}{'-new' * (type.kind in NOMINAL)} {type.definition()})")
            lines += [f'(export "{type.name}" (type {type} (eq {type}-new)))'] * (type.kind in NOMINAL)
        lines += [f'(export "{function.name}" (func{function.signature()}))' for function in self.functions]
        return "\n".join(["(instance", *lines, '(export "state" (func (result u64))))'])


RESOURCE_SIGNATURES = {
    "new": '(param "rep" u32) (result (own $resource))',
    "rep": '(param "it" (borrow $resource)) (result u32)',
}
RESOURCE_EXPORTS = [f'(export "{name}" (func {signature}))' for name, signature in RESOURCE_SIGNATURES.items()]


def slots_of(type: Type | None, most_flat: int) -> str:
    return "" if not type else " ".join(type.flat) if len(type.flat) <= most_flat else "i32"


class Link:
    """One component of the chain, around one core module."""

    def __init__(self, generator: random.Random, interface: Interface, encoding: str, is_first: bool, is_last: bool):
        self.random, self.interface, self.is_first, self.is_last = generator, interface, is_first, is_last
        self.values, self.hasher = ValueMaker(generator, encoding), Hasher(encoding)
        self.options = f"(memory $memory) string-encoding={encoding}"
        self.allocating = f"{self.options} (realloc $realloc)"
        self.imports: dict[str, tuple[str, str]] = {}  # The core function behind each, and its signature.
        self.functions: list[str] = []
        self.lifts: list[str] = []

    def use(self, name: str, definition: str, signature: str) -> str:
        self.imports[name] = definition, signature
        return f"call ${name}"

    def lift(self, name: str, signature: str, options: str = "") -> None:
        self.lifts.append(f'(func (export "{name}") {signature} (canon lift (core func $main "{name}") {options}))')

    # ---- Handles

    def mix_index(self) -> str:
        """A subtask takes an index too, unless it has returned at once, and engines differ in when that is."""
        return "" if self.interface.has_async else mix("(local.get 0)")

    def add_resource(self) -> None:
        for name, signature in RESOURCE_SIGNATURES.items():
            own = f"(canon resource.{name} $resource-new)"
            self.use(name, own if self.is_last else f'(canon lower (func $next "{name}"))', "(param i32) (result i32)")
            if self.is_last:
                body = "(call $new (local.get 0))" if name == "new" else "(local.get 0)"
                self.functions.append(f'(func (export "{name}") (param i32) (result i32) {body})')
                self.lift(name, signature)
            elif not self.is_first:
                self.lifts.append(f'(export "{name}" (func $next "{name}") (func {signature}))')
        self.use("drop", "(canon resource.drop $resource)", "(param i32)")

    def add_conduit(self, type: Type) -> None:
        """The sender's write waits for the receiver, who reads a stream in two steps."""
        kind, name, is_stream = type.kind, type.name, type.kind == "stream"
        signature = f"(param i32 i32{' i32' * is_stream}) (result i32)"
        new = self.use(f"new-{name}", f"(canon {kind}.new {type})", "(result i64)")
        write = self.use(f"write-{name}", f"(canon {kind}.write {type} async {self.options})", signature)
        read = self.use(f"read-{name}", f"(canon {kind}.read {type} async {self.allocating})", signature)
        drop = self.use(f"drop-{name}", f"(canon {kind}.drop-readable {type})", "(param i32)")
        room = f"(i32.const {self.values.reserve(4 * type.parts[0].size, 8) if type.parts[0] else 0})"
        outcome = f"(local.tee $outcome ({read} (local.get 0) {room} {'(i32.const 3)' * is_stream}))"
        count = "(i32.shr_u (local.get $outcome) (i32.const 4))" if is_stream else "(i32.const 1)"
        self.functions += [
            f"""(func $offer-{name} (param i32 i32) (result i32) (local $ends i64) (local.set $ends ({new}))
              {
                mix(f'''({write} (i32.wrap_i64 (i64.shr_u (local.get $ends) (i64.const 32))) (local.get 0)
                {"(local.get 1)" * is_stream})''')
            } (i32.wrap_i64 (local.get $ends)))""",
            f"""(func $take-{name} (param i32) (local $outcome i32) {self.mix_index()} {mix(outcome)}
              {self.hasher.items(type, room, count)} ({drop} (local.get 0)))""",
        ]

    def add_handle(self, type: Type) -> None:
        if type.kind in ("stream", "future"):
            self.add_conduit(type)
            return
        # The resource's owner is lent the representation itself.
        is_handle = not (self.is_last and type.kind == "borrow")
        keeps = type.kind == "own" and self.random.random() < 0.3
        use = mix("(call $rep (local.get 0))") + "(call $drop (local.get 0))" * (not keeps)
        body = self.mix_index() + use if is_handle else mix("(local.get 0)")
        self.functions.append(f"(func $take-{type.name} (param i32) {body})")

    # ---- Calls

    def add_caller(self, function: Function) -> int:
        """Defines $call-NAME, which passes its arguments on and hashes the result. Returns how many may be flat."""
        name, result = function.name, function.result
        is_async = function.is_async and self.random.random() < 0.6
        most_flat, most_flat_results = (MAX_FLAT_ASYNC_PARAMETERS, 0) if is_async else (MAX_FLAT_PARAMETERS, 1)
        slots = slots_of(function.parameters, most_flat)
        is_stored = result is not None and len(result.flat) > most_flat_results
        room = f"(i32.const {self.values.reserve(result.size, result.alignment)})" if is_stored else ""
        returned = "i32" if is_async else "" if is_stored else slots_of(result, 1)
        definition = f'(canon lower (func $next "{name}") {"async" * is_async} {self.allocating})'
        call = self.use(name, definition, f"(param {slots} {'i32' * is_stored}) (result {returned})")
        code = f"({call} {' '.join(f'(local.get {index})' for index in range(len(slots.split())))} {room})"
        code = f"(call $await {code})" if is_async else code
        if result:
            hashing = self.hasher.value(result, most_flat_results)
            parameter = slots_of(result, most_flat_results)
            self.functions.append(f"(func $result-{name} (param {parameter}) (local $at i32) {hashing})")
            code += f" {room} (call $result-{name})"
        self.functions.append(f"(func $call-{name} (param {slots}) {code})")
        return most_flat

    def add_await(self) -> None:
        """Whether a subtask is seen to start, or has returned at once, is up to the engine."""
        new = self.use("new-set", "(canon waitable-set.new)", "(result i32)")
        join = self.use("join", "(canon waitable.join)", "(param i32 i32)")
        wait = self.use("wait", "(canon waitable-set.wait (memory $memory))", "(param i32 i32) (result i32)")
        drop = self.use("drop-subtask", "(canon subtask.drop)", "(param i32)")
        self.functions.append(f"""(global $set (mut i32) (i32.const 0))
          (func $await (param $status i32) (local $subtask i32)
            (if (i32.eqz (global.get $set)) (then (global.set $set ({new}))))
            (br_if 0 (i32.eq (local.get $status) (i32.const {SUBTASK_RETURNED})))
            ({join} (local.tee $subtask (i32.shr_u (local.get $status) (i32.const 4))) (global.get $set))
            (loop (drop ({wait} (global.get $set) (i32.const 0)))
              (br_if 0 (i32.ne (i32.load (i32.const 4)) (i32.const {SUBTASK_RETURNED}))))
            ({drop} (local.get $subtask)))""")

    def call(self, function: Function) -> str:
        return f"{self.values.value(function.parameters, self.most_flat[function.name])} (call $call-{function.name})"

    def result(self, function: Function, most_flat: int) -> str:
        """Later calls get another value than the first two."""
        if not function.result:
            return ""
        first = self.values.value(function.result, most_flat)
        self.values.defects = self.random.random() < 0.15
        later, self.values.defects = self.values.value(function.result, most_flat), 0
        count = f"$count-{function.name}"
        self.functions.append(f"(global {count} (mut i32) (i32.const 0))")
        return f"""(global.set {count} (i32.add (global.get {count}) (i32.const 1)))
          (if (result {slots_of(function.result, most_flat)}) (i32.le_u (global.get {count}) (i32.const 2))
            (then {first}) (else {later}))"""

    def add_export(self, function: Function) -> None:
        name = function.name
        head = f'(func (export "{name}") (param {slots_of(function.parameters, MAX_FLAT_PARAMETERS)})'
        body = f"(local $at i32) {self.hasher.value(function.parameters, MAX_FLAT_PARAMETERS)}"
        callable = [other for other in self.interface.functions if function.is_async or not other.is_async]
        body += "" if self.is_last else self.call(self.random.choice(callable))
        options = self.allocating
        if function.is_async and self.random.random() < 0.7:
            result = f"(result {function.result})" if function.result else ""
            signature = f"(param {slots_of(function.result, MAX_FLAT_PARAMETERS)})"
            give = self.use(f"return-{name}", f"(canon task.return {result} {self.options})", signature)
            finish = f"{self.result(function, MAX_FLAT_PARAMETERS)} ({give}) (i32.const {CALLBACK_EXIT})"
            now, later = self.random.choice([(finish, "unreachable"), (f"(i32.const {CALLBACK_YIELD})", finish)])
            self.functions.append(f"{head} (result i32) {body} {now})")
            self.functions.append(f'(func (export "{name}-callback") (param i32 i32 i32) (result i32) {later})')
            options += f' async (callback (core func $main "{name}-callback"))'
        else:
            slots = slots_of(function.result, MAX_FLAT_RESULTS)
            self.functions.append(f"{head} (result {slots}) {body} {self.result(function, MAX_FLAT_RESULTS)})")
            if self.random.random() < 0.3:
                self.functions.append(f'(func (export "{name}-after") (param {slots}) (call $mix (i64.const 5)))')
                options += f' (post-return (core func $main "{name}-after"))'
        self.lift(name, function.signature(), options)

    def add_run(self) -> None:
        arms = []
        for index in range(RUNS):
            self.values.defects = index >= RUNS - 2 and self.random.random() < 0.2
            call = self.call(self.interface.functions[index % len(self.interface.functions)])
            arms.append(f"(if (i32.eq (local.get 0) (i32.const {index})) (then {call}))")
        self.functions.append(f'(func (export "run") (param i32) (result i64) {" ".join(arms)} (call $hash))')
        self.lift("run", f'{"async" * self.interface.has_async} (param "index" u32) (result u64)')

    def add_state(self) -> None:
        lower = '(canon lower (func $next "state"))'
        rest = "" if self.is_last else f"(call $mix ({self.use('state', lower, '(result i64)')}))"
        self.functions.append(f'(func (export "state") (result i64) {rest} (call $hash))')
        self.lift("state", "(result u64)")

    # ---- The text

    def types(self) -> list[str]:
        lines = []
        if self.interface.has_resource and self.is_last:
            lines.append('(type $resource-new (resource (rep i32) (dtor (core func $library "destroy"))))')
        elif self.interface.has_resource:
            lines.append('(alias export $next "resource" (type $resource-new))')
        lines += ['(export $resource "resource" (type $resource-new))'] * self.interface.has_resource
        for type in self.interface.types:
            lines.append(f"(type {type}{'-new' * (type.kind in NOMINAL)} {type.definition()})")
            lines += [f'(export {type} "{type.name}" (type {type}-new))'] * (type.kind in NOMINAL)
        return lines

    def text(self) -> str:
        if self.interface.has_resource:
            self.add_resource()
        for type in self.interface.types:
            if type.kind in HANDLES:
                self.add_handle(type)
        if not self.is_last:
            self.most_flat = {function.name: self.add_caller(function) for function in self.interface.functions}
            if self.interface.has_async:
                self.add_await()
        if self.is_first:
            self.add_run()
        for function in self.interface.functions * (not self.is_first):
            self.add_export(function)
        self.add_state()
        imports = self.imports.items()
        data = "".join(f"\\{byte:02x}" for byte in self.values.data)
        return "\n".join(
            [
                "(component",
                "" if self.is_last else f'(import "next" (instance $next {self.interface.type()[9:]})',
                "(alias outer $outermost $library (core module $shared))",
                "(core instance $library (instantiate $shared))",
                '(alias core export $library "memory" (core memory $memory))',
                '(alias core export $library "realloc" (core func $realloc))',
                *self.types(),
                *(f"(core func ${name} {definition})" for name, (definition, _) in imports),
                '(core module $main (import "library" "memory" (memory 1))',
                '(import "library" "mix" (func $mix (param i64))) (import "library" "hash" (func $hash (result i64)))',
                '(import "library" "mix-text" (func $mix-text (param i32 i32 i32)))',
                *(f'(import "" "{name}" (func ${name} {signature}))' for name, (_, signature) in imports),
                *self.functions,
                *self.hasher.functions.values(),
                f'(data (i32.const {DATA_START}) "{data}"))',
                '(core instance $main (instantiate $main (with "library" (instance $library)) (with "" (instance',
                *(f'(export "{name}" (func ${name}))' for name in self.imports),
                "))))",
                *self.lifts,
                ")",
            ]
        )


def make_interface(generator: random.Random) -> Interface:
    has_resource, has_async, has_conduits = (generator.random() < chance for chance in (0.3, 0.3, 0.25))
    maker = TypeMaker(generator, ["own", "borrow"] * has_resource + ["stream", "future"] * has_conduits)
    functions = []
    for index in range(generator.randint(1, 3)):
        depth = generator.choice([0, 1, 2, 2, 3])
        count = generator.choice([0, 1, 1, 2, 3] if depth else [4, 5, 12, 16, 17])
        parameters = Type("tuple", tuple(maker.any(depth, may_borrow=True) for _ in range(count)))
        result = maker.any(depth) if generator.random() < 0.85 else None
        functions.append(Function(f"f{index}", parameters, result, has_async and generator.random() < 0.7))
    return Interface(maker.defined, functions, has_resource)


def instantiate(name: str, component: str, next_instance: str | None) -> str:
    argument = f'(with "next" (instance {next_instance}))' if next_instance else ""
    return (
        f"{component.replace('(component', f'(component {name}', 1)}\n(instance {name} (instantiate {name} {argument}))"
    )


def wrap(component: str, interface: Interface, is_last: bool, is_wrapped: bool) -> str:
    """The result exports the link's instance as "link"."""
    imported = "" if is_last else f'(import "next" (instance $next {interface.type()[9:]})'
    inner = instantiate("$inner", component, None if is_last else "$next")
    link = '$inner "link"' if is_wrapped else "$inner"
    return f'(component {imported}\n{inner}\n(export "link" (instance {link})))'


def generate_component(seed: int) -> str:
    generator = random.Random(seed)
    interface = make_interface(generator)
    count = generator.choice([2, 2, 3])
    encodings = generator.choice([["utf8"], ["utf8", "utf16", "latin1+utf16"], ["utf8", "utf16", "latin1+utf16"]])
    lines, previous = ["(component $outermost", LIBRARY], None
    for index in reversed(range(count)):
        component = Link(generator, interface, generator.choice(encodings), index == 0, not previous).text()
        wrappers = generator.choice([0, 0, 1, 2])
        for level in range(wrappers):
            component = wrap(component, interface, not previous, level > 0)
        lines.append(instantiate(f"$link{index}", component, previous))
        previous = f"$link{index}"
        if wrappers:
            lines.append(f'(alias export {previous} "link" (instance {(previous := previous + "-inner")}))')
    return "\n".join([*lines, *(f'(export "{name}" (func {previous} "{name}"))' for name in ("run", "state")), ")\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=["text", "batch"])
    parser.add_argument("first", type=int, help="the seed")
    parser.add_argument("count", type=int, nargs="?", default=1)
    options = parser.parse_args()
    for seed in range(options.first, options.first + options.count):
        text = generate_component(seed)
        if options.command == "text":
            sys.stdout.write(text)
        else:
            binary = wasmtime.wat2wasm(text)
            sys.stdout.buffer.write(HEADER.pack(seed, len(binary)) + binary)


if __name__ == "__main__":
    main()
