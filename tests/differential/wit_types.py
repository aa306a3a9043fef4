"""Random value types of the component model, with their layouts in the canonical ABI."""

import random
from dataclasses import dataclass
from functools import cached_property

SIZES = {"bool": 1, "s8": 1, "u8": 1, "s16": 2, "u16": 2, "s32": 4, "u32": 4, "s64": 8, "u64": 8}
SIZES |= {"f32": 4, "f64": 8, "char": 4}
HANDLES = ("own", "borrow", "stream", "future")
RANGES = ("string", "list", "map")
PRODUCTS = ("record", "tuple")
SUMS = ("variant", "enum", "option", "result")
NOMINAL = ("record", "variant", "enum", "flags")
KEYS = [kind for kind in SIZES if kind[0] != "f"] + ["string"]


def align_up(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment


def size_for(bits: int) -> int:
    return 1 if bits <= 8 else 2 if bits <= 16 else 4


def join(a: str, b: str) -> str:
    return a if a == b else "i32" if {a, b} == {"i32", "f32"} else "i64"


@dataclass(eq=False)
class Type:
    """`parts` are the fields, the cases' payloads, or the one element. None stands for no payload, and for a flag."""

    kind: str
    parts: tuple["Type | None", ...] = ()
    name: str = ""  # Of its definition. A primitive type has none.

    @cached_property
    def tag_size(self) -> int:
        return size_for((len(self.parts) - 1).bit_length())

    @cached_property
    def alignment(self) -> int:
        if self.kind in PRODUCTS or self.kind in SUMS:
            return max([self.tag_size if self.kind in SUMS else 1] + [part.alignment for part in self.parts if part])
        return 4 if self.kind in RANGES else self.size

    @cached_property
    def offsets(self) -> list[int]:
        """Of the fields, and then their end."""
        offsets, end = [], 0
        for part in self.parts:
            offsets.append(align_up(end, part.alignment))
            end = offsets[-1] + part.size
        return [*offsets, end]

    @cached_property
    def size(self) -> int:
        if self.kind in PRODUCTS:
            return align_up(self.offsets[-1], self.alignment)
        if self.kind in SUMS:
            return align_up(self.alignment + max(part.size if part else 0 for part in self.parts), self.alignment)
        if self.kind == "flags":
            return size_for(len(self.parts))
        return 8 if self.kind in RANGES else SIZES.get(self.kind, 4)

    @cached_property
    def flat(self) -> list[str]:
        if self.kind in PRODUCTS:
            return [slot for part in self.parts for slot in part.flat]
        if self.kind in SUMS:
            slots: list[str] = []
            for payload in (part.flat for part in self.parts if part):
                slots = [*map(join, slots, payload), *slots[len(payload) :], *payload[len(slots) :]]
            return ["i32", *slots]
        if self.kind in RANGES:
            return ["i32", "i32"]
        return [self.kind if self.kind in ("f32", "f64") else "i64" if self.size == 8 else "i32"]

    def __str__(self) -> str:
        return f"${self.name}" if self.name else self.kind

    def definition(self) -> str:
        parts = self.parts[0].parts if self.kind == "map" else self.parts
        match self.kind:
            case "record" | "variant":
                word = "field" if self.kind == "record" else "case"
                body = [f'({word} "m{index}" {part or ""})' for index, part in enumerate(parts)]
            case "enum" | "flags":
                body = [f'"m{index}"' for index in range(len(parts))]
            case "result":
                body = [str(parts[0] or ""), f"(error {parts[1]})" if parts[1] else ""]
            case "own" | "borrow":
                body = ["$resource"]
            case _:
                body = [str(part) for part in parts if part]
        return f"({self.kind} {' '.join(body)})"


class TypeMaker:
    """`defined` lists the types that need a definition, each after its parts."""

    def __init__(self, generator: random.Random, handles: list[str]):
        self.random, self.handles = generator, handles
        self.defined: list[Type] = []

    def define(self, kind: str, *parts: Type | None) -> Type:
        self.defined.append(Type(kind, parts, f"t{len(self.defined)}"))
        return self.defined[-1]

    def count(self, usual: int, *edges: int) -> int:
        return self.random.choice(edges) if self.random.random() < 0.1 else self.random.randint(1, usual)

    def leaf(self, may_borrow: bool) -> Type:
        handles = [kind for kind in self.handles if kind == "own" or (kind == "borrow" and may_borrow)]
        kind = self.random.choice([*SIZES, "string", "string", "string", "enum", "flags", *handles * 2])
        if kind == "enum":
            return self.define(kind, *[None] * self.count(4, 256, 257))
        if kind == "flags":
            return self.define(kind, *[None] * self.random.choice([1, 3, 8, 9, 16, 17, 31, 32]))
        return self.define(kind) if kind in HANDLES else Type(kind)

    def any(self, depth: int, may_borrow: bool = False) -> Type:
        if depth == 0 or self.random.random() < 0.25:
            return self.leaf(may_borrow)

        def part() -> Type:
            return self.any(depth - 1, may_borrow)

        def payload() -> Type | None:
            return part() if self.random.random() < 0.75 else None

        conduits = [kind for kind in self.handles if kind in ("stream", "future")]
        match kind := self.random.choice([*PRODUCTS, "variant", "option", "result", "list", "list", "map", *conduits]):
            case "record" | "tuple":
                return self.define(kind, *[part() for _ in range(self.count(3, 6))])
            case "variant":
                empty = [None] * (255 if self.random.random() < 0.03 else 0)
                return self.define(kind, *[payload() for _ in range(self.count(3, 5))], *empty)
            case "option":
                return self.define(kind, None, part())
            case "result":
                return self.define(kind, payload(), payload())
            case "map":
                return self.define(kind, Type("tuple", (Type(self.random.choice(KEYS)), part())))
            case "list":
                return self.define(kind, part())
            case _:
                element = self.any(depth - 1)
                return self.define(kind, None if element.kind == "char" else element)
