"""Digs mazes, finds the cheapest way through each, and tallies the turns taken."""

import heapq
import json
from collections import Counter

Cell = tuple[int, int]
SIDE = 40
STEPS = {"N": (0, -1), "S": (0, 1), "W": (-1, 0), "E": (1, 0)}


class Maze:
    def __init__(self, seed: int) -> None:
        self.cost: dict[Cell, int] = {}
        for y in range(SIDE):
            for x in range(SIDE):
                seed = seed * 48271 % 2147483647
                self.cost[x, y] = 1 + seed % 9

    def neighbours(self, cell: Cell) -> list[tuple[str, Cell]]:
        around = [(name, (cell[0] + dx, cell[1] + dy)) for name, (dx, dy) in STEPS.items()]
        return [(name, other) for name, other in around if other in self.cost]

    def solve(self) -> tuple[int, str]:
        queue, seen = [(0, (0, 0), "")], set()
        while True:
            total, cell, path = heapq.heappop(queue)
            if cell == (SIDE - 1, SIDE - 1):
                return total, path
            if cell not in seen:
                seen.add(cell)
                for name, other in self.neighbours(cell):
                    heapq.heappush(queue, (total + self.cost[other], other, path + name))


class WitWorld:
    def run(self, size: int) -> str:
        turns: Counter[str] = Counter()
        total = 0
        for seed in range(1, size + 1):
            cost, path = Maze(seed).solve()
            total += cost
            turns.update(a + b for a, b in zip(path, path[1:], strict=False) if a != b)
        return f"{total} " + json.dumps(dict(sorted(turns.items()))).replace('"', "")
