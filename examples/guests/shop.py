"""The world of shop.wit in Python. Raising Err gives the `err` of a result."""

from componentize_py_types import Err
from wit_world import Item, Quote


class WitWorld:
    def price(self, items: list[Item]) -> Quote:
        if not items:
            raise Err("empty order")
        total = sum(item.quantity * item.cents for item in items)
        return Quote(total, [f"{item.sku} x{item.quantity}" for item in items])
