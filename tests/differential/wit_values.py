"""Core code that makes random values of a type, and core code that hashes the values that it is given.

What the canonical ABI must ignore is filled with noise: padding, the high bits of a flat value, and a case's unused
slots. A hash covers everything else, and no address.
"""

import random
import struct

from wit_types import HANDLES, PRODUCTS, RANGES, SUMS, Type, align_up

DATA_START = 64
MEMORY_SIZE = 4 << 16
UTF16_TAG = 1 << 31
ALPHABETS = [
    "az\0\x7f",
    "a\x80\xe9\xff",
    "a\xe9\u0100\u07ff\u0800\u20ac\ud7ff\ue000\uffff",
    "a\xe9\U00010000\U0010ffff",
]
BAD_UTF8 = [b"\x80", b"\xc0\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe2\x82", b"\xff"]
BAD_UTF16 = [b"\0\xd8", b"\0\xdc", b"\0\xdc\0\xd8"]

# A number, or core code that gives an i32 at run time.
Word = int | str


class ValueMaker:
    """Constants go into `data`. Handles are made at run time, by the code in `prelude` and in flat values."""

    def __init__(self, generator: random.Random, encoding: str):
        self.random, self.encoding = generator, encoding
        self.data = bytearray()
        self.prelude: list[str] = []
        self.defects = 0  # How many of the next parts are to be invalid.

    def is_defective(self) -> bool:
        is_defective = self.defects > 0 and self.random.random() < 0.3
        self.defects -= is_defective
        return is_defective

    def reserve(self, size: int, alignment: int) -> int:
        """No better aligned than it must be."""
        start = align_up(len(self.data), 2 * alignment) + alignment
        self.data += self.random.randbytes(start + size - len(self.data))
        return DATA_START + start

    def put(self, address: int, size: int, word: Word) -> None:
        if isinstance(word, str):
            self.prelude.append(f"(i32.store (i32.const {address}) {word})")
        else:
            at = address - DATA_START
            self.data[at : at + size] = (word % (1 << 8 * size)).to_bytes(size, "little")

    def text(self) -> tuple[int, int]:
        length = self.random.choice([0, 1, 2, 3, 7, 8, 9, 17, 300 if self.random.random() < 0.2 else 5])
        text = "".join(self.random.choices(self.random.choice(ALPHABETS), k=length))
        text = "a" * self.random.choice([0, 0, 8]) + text
        encoding, unit, tag = {"utf8": ("utf-8", 1, 0), "utf16": ("utf-16-le", 2, 0)}.get(
            self.encoding, ("utf-16-le", 2, UTF16_TAG)
        )
        if tag and max(text, default="a") <= "\xff" and self.random.random() < 0.7:
            encoding, unit, tag = "latin-1", 1, 0
        encoded = text.encode(encoding)
        if encoding != "latin-1" and self.is_defective():
            encoded += self.random.choice(BAD_UTF8 if unit == 1 else BAD_UTF16) + b"a\0" * self.random.randrange(6)
        address = self.reserve(len(encoded), 1 if self.encoding == "utf8" else 2)
        self.put(address, len(encoded), int.from_bytes(encoded, "little"))
        return address, len(encoded) // unit | tag

    def items(self, element: Type | None, count: int) -> int:
        address = self.reserve(count * element.size, element.alignment) if element else 0
        for index in range(count if element else 0):
            self.store(element, address + index * element.size)
        return address

    def range(self, type: Type) -> tuple[int, int]:
        if type.kind == "string":
            address, length = self.text()
        else:
            length = self.random.choice([0, 1, 1, 2, 3])
            address = self.items(type.parts[0], length)
        if not self.is_defective():
            return address, length
        beyond = [(MEMORY_SIZE + 8, 0), (MEMORY_SIZE, 1), (address, MEMORY_SIZE), (0xFFFFFFF8, 8), (address, 1 << 30)]
        is_aligned = self.encoding != "utf8" if type.kind == "string" else type.parts[0].alignment > 1
        return self.random.choice(beyond + [(address + 1, length)] * 3 * is_aligned)

    def handle(self, type: Type) -> Word:
        if self.is_defective():
            return self.random.choice([0, 1000, 0xFFFFFFFF])
        if type.kind in ("own", "borrow"):
            return f"(call $new (i32.const {self.random.getrandbits(32)}))"
        count = self.random.randint(1, 4) if type.kind == "stream" else 1
        return f"(call $offer-{type.name} (i32.const {self.items(type.parts[0], count)}) (i32.const {count}))"

    def scalar(self, type: Type) -> Word:
        """Its bits. Only the lowest count."""
        if type.kind in HANDLES:
            return self.handle(type)
        if type.kind == "char" and self.is_defective():
            return self.random.choice([0xD800, 0xDFFF, 0x110000, 0xFFFFFFFF])
        if type.kind == "char":
            return ord(self.random.choice(self.random.choice(ALPHABETS)))
        if type.kind in ("f32", "f64"):
            number = self.random.choice([-0.0, 1e-40, float("-inf"), self.random.uniform(-1e9, 1e9)])
            return int.from_bytes(struct.pack("<f" if type.size == 4 else "<d", number), "little")
        edge = 1 << self.random.choice([7, 8, 15, 16, 31, 63])
        return self.random.choice([0, 1, edge, edge - 1, self.random.getrandbits(64), self.random.getrandbits(64)])

    def tag(self, type: Type) -> tuple[int, Type | None]:
        count = len(type.parts)
        if count % 256 and self.is_defective():
            return count, None
        tag = self.random.choice([count - 1, self.random.randrange(min(count, 5)), self.random.randrange(count)])
        return tag, type.parts[tag]

    def store(self, type: Type, address: int) -> None:
        if type.kind in PRODUCTS:
            for part, offset in zip(type.parts, type.offsets, strict=False):
                self.store(part, address + offset)
        elif type.kind in SUMS:
            tag, payload = self.tag(type)
            self.put(address, type.tag_size, tag)
            if payload:
                self.store(payload, address + type.alignment)
        elif type.kind in RANGES:
            start, length = self.range(type)
            self.put(address, 8, start | length << 32)
        else:
            self.put(address, type.size, self.scalar(type))

    def words(self, type: Type) -> list[Word]:
        if type.kind in PRODUCTS:
            return [word for part in type.parts for word in self.words(part)]
        if type.kind in SUMS:
            tag, payload = self.tag(type)
            words = [tag, *(self.words(payload) if payload else [])]
            for index, slot in enumerate(payload.flat if payload else [], 1):
                if slot[1:] == "32" and isinstance(words[index], int):
                    words[index] = words[index] % (1 << 32) | self.random.getrandbits(32) << 32
            return words + [self.random.getrandbits(62) for _ in type.flat[len(words) :]]
        return list(self.range(type)) if type.kind in RANGES else [self.scalar(type)]

    def value(self, type: Type, most_flat: int) -> str:
        """Code that leaves its flat values on the stack, or its address if they are too many."""
        if len(type.flat) <= most_flat:
            code = [constant(slot, word) for slot, word in zip(type.flat, self.words(type), strict=True)]
        else:
            address = self.items(type, 1)
            code = [constant("i32", self.random.choice([MEMORY_SIZE, 0xFFFFFFF8]) if self.is_defective() else address)]
        code, self.prelude = self.prelude + code, []
        return " ".join(code)


def constant(slot: str, word: Word) -> str:
    bits = slot[1:]
    if isinstance(word, str):
        return word if bits == "32" else f"(i64.extend_i32_u {word})"
    code = f"(i{bits}.const {word % (1 << int(bits))})"
    return code if slot[0] == "i" else f"({slot}.reinterpret_i{bits} {code})"


# ---- Hashing


def mix(word: str) -> str:
    return f"(call $mix (i64.extend_i32_u {word}))"


def load(size: int, offset: int) -> str:
    operation = {1: "i32.load8_u", 2: "i32.load16_u", 4: "i32.load", 8: "i64.load"}[size]
    return f"({operation} offset={offset} (local.get $at))"


def bits_of(slot: str, local: int) -> str:
    code = f"(local.get {local})"
    code = f"(i{slot[1:]}.reinterpret_{slot} {code})" if slot[0] == "f" else code
    return code if slot[1:] == "64" else f"(i64.extend_i32_u {code})"


class Hasher:
    """`functions` gets one for each element type, which hashes that many items."""

    def __init__(self, encoding: str):
        self.encoding = encoding
        self.functions: dict[Type, str] = {}

    def items(self, type: Type, address: str, count: str) -> str:
        """The elements of a list, a stream or a future."""
        if type not in self.functions:
            element = type.parts[0]
            self.functions[type] = f"""(func $hash-{type.name} (param $at i32) (param $count i32)
                {mix("(local.get $count)")}
                (loop (if (local.get $count) (then {self.stored(element, 0) if element else ""}
                  (local.set $at (i32.add (local.get $at) (i32.const {element.size if element else 0})))
                  (local.set $count (i32.sub (local.get $count) (i32.const 1))) (br 1)))))"""
        return f"(call $hash-{type.name} {address} {count})"

    def range(self, type: Type, address: str, length: str) -> str:
        if type.kind != "string":
            return self.items(type, address, length)
        shift = {"utf8": "(i32.const 0)", "utf16": "(i32.const 1)"}.get(self.encoding)
        return f"(call $mix-text {address} {length} {shift or f'(i32.shr_u {length} (i32.const 31))'})"

    def cases(self, type: Type, tag: str, hash_payload) -> str:
        arms = [
            f"(if (i32.eq {tag} (i32.const {index})) (then {code}))"
            for index, payload in enumerate(type.parts[:8])
            if (code := hash_payload(payload))
        ]
        return " ".join([mix(tag), *arms])

    def stored(self, type: Type, offset: int) -> str:
        """Of the value at that offset from the local $at."""
        if type.kind in PRODUCTS:
            return " ".join(self.stored(part, offset + at) for part, at in zip(type.parts, type.offsets, strict=False))
        if type.kind in SUMS:
            tag = load(type.tag_size, offset)
            return self.cases(type, tag, lambda payload: payload and self.stored(payload, offset + type.alignment))
        if type.kind in RANGES:
            return self.range(type, load(4, offset), load(4, offset + 4))
        if type.kind in HANDLES:
            return f"(call $take-{type.name} {load(4, offset)})"
        return f"(call $mix {load(8, offset)})" if type.size == 8 else mix(load(type.size, offset))

    def flat(self, type: Type | None, slots: list[str]) -> str:
        """`slots` is code for the bits of each flat value, as an i64. Those that the type leaves over must be zero."""
        used = len(type.flat) if type else 0
        words = [f"(i32.wrap_i64 {slot})" for slot in slots]
        rest = "".join(f" (call $mix {slot})" for slot in slots[used:])
        if not type:
            return rest
        if type.kind in PRODUCTS:
            code, start = "", 0
            for part in type.parts:
                code += self.flat(part, slots[start : (start := start + len(part.flat))])
        elif type.kind in SUMS:
            code = self.cases(type, words[0], lambda payload: self.flat(payload, slots[1:used]))
        elif type.kind in RANGES:
            code = self.range(type, *words[:2])
        else:
            code = f"(call $take-{type.name} {words[0]})" if type.kind in HANDLES else f"(call $mix {slots[0]})"
        return code + rest

    def value(self, type: Type, most_flat: int) -> str:
        """Of a value that is in the first locals, or whose address is."""
        if len(type.flat) <= most_flat:
            return self.flat(type, [bits_of(slot, local) for local, slot in enumerate(type.flat)])
        return f"(local.set $at (local.get 0)) {self.stored(type, 0)}"
