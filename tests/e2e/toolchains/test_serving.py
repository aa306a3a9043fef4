"""`vmctl serve` answers curl with what each toolchain builds."""

import json

import pytest
from built import RECIPES, SAMPLES
from harness import ROOT


@pytest.mark.parametrize("language", ["C", "Kotlin"])
def test_handlers_with_bindings_by_hand(serve, language):
    answer = serve(SAMPLES / f"http-{language.lower()}.wasm").curl("/")
    assert (answer.status, answer.text) == (200, f"hello from {language}\n")


def test_a_fetch_event_on_starlingmonkey(serve):
    answer = serve(RECIPES / "samples/http-js.wasm").curl("/a/b?c", body=b"x" * 1_000_000)
    assert json.loads(answer.body) == {"method": "POST", "path": "/a/b", "bytes": 1_000_000}


def test_a_handler_for_wasi_0_3_on_quickjs(serve):
    answer = serve(RECIPES / "samples/http-quickjs.wasm").curl("/a/b?c")
    assert (json.loads(answer.body), answer.is_whole) == ({"path": "/a/b?c"}, True)


def test_python(serve):
    site = serve(RECIPES / "Python/handler.wasm")
    numbers = [number**2 for number in range(10_001)]
    assert json.loads(site.curl("/", body=json.dumps(numbers).encode()).body) == {"mean": 33335000, "median": 5000**2}
    refusal = site.curl("/", body=b"[]")
    assert (refusal.status, refusal.headers("content-type")) == (400, ["application/json"])


def test_hono(serve):
    site = serve(RECIPES / "JavaScript/app.wasm")
    assert json.loads(site.curl("/hello/Zo%C3%AB").body) == {"hello": "Zoë"}
    assert json.loads(site.curl("/sum", body=b"[1, 2, 3.5]").body) == {"sum": 6.5}
    assert site.curl("/nothing").status == 404


def test_go_through_cgi(serve):
    site = serve(RECIPES / "Go/greeter.wasm")
    assert site.curl("/hello/Zo%C3%AB").text == "Hello, Zoë!\n"
    for framing in ([], ["--header", "Transfer-Encoding: chunked"]):
        signed = site.curl("/sign", *framing, body=b"name=ada")
        assert (signed.status, signed.headers("location"), signed.headers("set-cookie")) == (303, ["/"], ["name=ada"])
    assert (site.curl("/sign").status, site.curl("/nothing").status) == (405, 404)


def test_the_kotlin_service_of_the_benchmarks(serve):
    answer = serve(RECIPES / "quote.wasm").curl("/", body=(ROOT / "bench/guests/order.json").read_bytes())
    assert answer.body == (ROOT / "bench/guests/quote.json").read_bytes()


def test_kotlin_calls_a_second_service_and_counts_in_a_bucket(serve):
    greeter = serve(RECIPES / "Go/greeter.wasm").url
    site = serve(RECIPES / "Kotlin/Visits.wasm", "--env", f"GREETER={greeter}", "--set", f"allow_outbound={greeter}")
    visits = [site.curl(f"/?name={name}").text for name in ("Ada", "Zo%C3%AB+K", "Ada")]
    assert visits == [
        "Hello, Ada!\nThis is visit 1.\n",
        "Hello, Zoë K!\nThis is visit 1.\n",
        "Hello, Ada!\nThis is visit 2.\n",
    ]
    assert site.curl("/").status == 400
