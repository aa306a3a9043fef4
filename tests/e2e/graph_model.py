"""What tests/snapshot/graph.wat does, in Python."""

from array import array
from dataclasses import dataclass
from operator import mul

PAGE = 65536
MASK = 2**32 - 1
STEPS = [0, 0, 0, 1, 1, 1, 1, *range(2, 14)]


@dataclass(eq=False)
class Node:
    kind: int
    number: int
    next: "Node | None"
    value: int = 0
    data: bytearray | None = None


def mix(total, number):
    return (total * 31 + number) & MASK


def mix_node(total, node):
    for _ in range(4):
        if node is None:
            return mix(total, 1)
        total = mix(mix(mix(total, node.kind), node.number), node.value)
        total += sum(byte * (i + 1) for i, byte in enumerate(node.data or b""))
        node = node.next
    return total


class Graph:
    def __init__(self):
        self.memory = bytearray(2 * PAGE)
        self.write(5000, b"what the module starts with")
        self.table = [None] * 4
        self.slots = [None] * 300
        self.numbers = [0] * 2000
        self.favourite = None
        self.made = self.calls = self.random = 0

    def below(self, bound):
        self.random = (self.random * 1664525 + 1013904223) & MASK
        return (self.random >> 8) % bound

    def any(self):
        return self.below(1 << 24)

    def pick(self):
        return self.slots[self.below(300)]

    def address(self):
        return self.below(len(self.memory) - 9000)

    def write(self, at, data):
        self.memory[at : at + len(data)] = data

    def change_node(self, node, how):
        if node is None:
            return
        if how == 0:
            node.value = self.any()
        elif how == 1:
            node.next = self.pick()
        elif how == 2:
            node.data = bytearray([self.any() & 255]) * (self.below(40) + 1)
        elif node.data:
            at = self.below(len(node.data))
            node.data[at] = self.any() & 255

    def copy(self, items, bound, most):
        to, source, count = self.below(bound), self.below(bound), self.below(most)
        items[to : to + count] = items[source : source + count]

    def step(self):
        match STEPS[self.below(len(STEPS))]:
            case 0:
                at = self.below(300)
                self.made += 1
                self.slots[at] = Node(13 if self.below(2) else 11, self.made, self.pick())
            case 1:
                self.change_node(self.pick(), self.below(4))
            case 2:
                at = self.below(300)
                self.slots[at] = self.pick()
            case 3:
                self.copy(self.slots, 290, 10)
            case 4:
                at = self.below(297)
                self.slots[at : at + 3] = [self.pick()] * 3
            case 5:
                at = self.below(2000)
                self.numbers[at] = self.any()
            case 6:
                at, value, count = self.below(1700), self.any(), self.below(300)
                self.numbers[at : at + count] = [value] * count
            case 7:
                self.copy(self.numbers, 1700, 300)
            case 8:
                self.write(self.address(), self.any().to_bytes(4, "little"))
            case 9:
                self.copy(self.memory, len(self.memory) - 9000, 9000)
            case 10:
                self.write(self.address(), bytes([self.any() & 255]) * self.below(200))
            case 11:
                at = self.below(len(self.table))
                self.table[at] = self.pick()
            case 12:
                self.favourite = self.pick()
            case _ if self.below(8) == 0:
                self.memory += bytes(PAGE if len(self.memory) < 6 * PAGE else 0)
                self.table += [self.pick()] * (3 if len(self.table) < 64 else 0)

    def change(self, seed, steps):
        self.calls += 1
        self.random = seed
        for _ in range(steps):
            self.step()

    def digest(self):
        """Unsigned."""
        total = mix(self.calls, self.made)
        for node in [self.favourite, *self.slots, *self.table]:
            total = mix_node(total, node)
        for number in [*self.numbers, len(self.memory) // PAGE]:
            total = mix(total, number)
        return (total + sum(map(mul, array("I", self.memory), range(1, len(self.memory) + 1, 4)))) & MASK
