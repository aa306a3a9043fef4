"""One world, from four toolchains."""

import json

import pytest
from api import fails
from built import RECIPES, SAMPLES

SHOPS = {
    "Kotlin": SAMPLES / "shop-kotlin.wasm",
    "StarlingMonkey": RECIPES / "JavaScript/shop.wasm",
    "QuickJS": RECIPES / "JavaScript/shop-quickjs.wasm",
    "Python": RECIPES / "Python/shop.wasm",
}


@pytest.mark.parametrize("toolchain", SHOPS)
def test_the_same_quote_under_default_settings(daemon, toolchain):
    vm = daemon.add_tenant("acme")
    daemon.vmctl("-t", "acme", "compile", SHOPS[toolchain], "--name", "shop")
    done = daemon.vmctl("-t", "acme", "exec", "shop", "price", '[{"sku": "A", "quantity": 2, "cents": 150}]')
    assert done.stdout == b'{"ok":{"total":300,"lines":["A x2"]}}\n'

    def price(items):
        return json.loads(
            vm.Execute(module="shop", function="price", args=[{"json": json.dumps(items)}]).results[0].json
        )

    items = [{"sku": f"thé-🍵-{number}", "quantity": number, "cents": 2_000_000} for number in range(300)]
    lines = [f"{item['sku']} x{item['quantity']}" for item in items]
    assert price(items) == {"ok": {"total": 89_700_000_000, "lines": lines}}
    (daemon.home / "order.json").write_text(json.dumps(items, indent=2) + "\n")
    done = daemon.vmctl("-t", "acme", "exec", "shop", "price", f"@{daemon.home}/order.json")
    assert json.loads(done.stdout) == price(items)
    assert price([]) == {"err": "empty order"}
    with fails("INVALID_ARGUMENT", "items[0].quantity"):
        price([{"sku": "A", "quantity": -1, "cents": 1}])
