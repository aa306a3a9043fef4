"""Uploads examples/demo/cart.wat, and adds an item to a durable cart. See connection.py for the set-up.

    python3 cart.py ../../demo/cart.wat alice order-1 450

The cart is made on first use. An order counts once however often it is sent, so it is safe to repeat after any failure.
"""

import sys
from pathlib import Path

from connection import call, run


def main() -> None:
    if len(sys.argv) != 5:
        sys.exit("Usage: cart.py MODULE CUSTOMER ORDER CENTS")
    path, customer, order, cents = sys.argv[1:]
    call("Compile", name="cart", source=Path(path).read_bytes())
    reply = call(
        "Execute", module="cart", instance=customer, idempotency_key=order, function="add", args=[{"i32": int(cents)}]
    )
    print(f"{reply.results[0].i32} cents")


run(main)
