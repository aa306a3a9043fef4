"""Changes a few bytes of a binary module or component, deep within it, and keeps the sizes around them right."""

import random
from collections.abc import Iterator

PREAMBLE_SIZE = 8
CUSTOM, CODE = 0, 10
NESTED = (1, 4)  # A component's sections for a core module and for a component.
# Small numbers, and the codes of types and of common instructions.
TELLING = [*range(12), *range(0x3F, 0x43), *range(0x4E, 0x51), *range(0x5E, 0x80), 0x0B, 0x1A, 0x20, 0xD0, 0xFB, 0xFD]


def leb(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + leb(number >> 7)


def read_leb(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends. Past the end of the data it is 0."""
    number = shift = 0
    for byte in data[at : at + 5]:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            break
    return number, at + max(shift // 7, 1)


def spans(data: bytes, at: int, id_size: int) -> Iterator[tuple[int, int, int]]:
    """Of each section or function body: where its size is, where its contents start, and where they end."""
    while at < len(data):
        size, start = read_leb(data, at + id_size)
        yield at + id_size, start, start + size
        at = start + size


def replace(data: bytes, span: tuple[int, int, int], contents: bytes) -> bytes:
    return data[: span[0]] + leb(len(contents)) + contents + data[span[2] :]


def mutate_bytes(generator: random.Random, data: bytes) -> bytes:
    at, source = (generator.randrange(len(data) + 1) for _ in range(2))
    old = data[at] if at < len(data) else 0
    byte = generator.choice([old + 1, old - 1, old ^ 1 << generator.randrange(8), generator.choice(TELLING)]) % 256
    removed, added = generator.choices(
        [(1, bytes([byte])), (0, bytes([byte])), (generator.randint(1, 4), b""), (0, data[source : source + 4])],
        weights=[8, 1, 1, 1],
    )[0]
    return data[:at] + added + data[at + removed :]


def mutate(generator: random.Random, binary: bytes) -> bytes:
    is_component = binary[6:7] == b"\1"
    sections = [span for span in spans(binary, PREAMBLE_SIZE, 1) if binary[span[0] - 1] != CUSTOM]
    if not sections:
        return binary[:PREAMBLE_SIZE] + mutate_bytes(generator, binary[PREAMBLE_SIZE:])
    [span] = generator.choices(sections, [(end - start + 1) ** 0.5 for _, start, end in sections])
    section, contents = binary[span[0] - 1], binary[span[1] : span[2]]
    if generator.random() < 0.05:
        place = generator.choice(sections)[0] - 1
        return binary[:place] + binary[span[0] - 1 : span[2]] + binary[place:]
    if is_component and section in NESTED:
        return replace(binary, span, mutate(generator, contents))
    if not is_component and section == CODE and (bodies := list(spans(contents, read_leb(contents, 0)[1], 0))):
        body = generator.choice(bodies)
        return replace(binary, span, replace(contents, body, mutate_bytes(generator, contents[body[1] : body[2]])))
    return replace(binary, span, mutate_bytes(generator, contents))
