"""sdk/kotlin, through the paths of Workbench.kt."""

import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, unquote

import pytest
from api import fails
from built import CURL, RECIPES, curl
from harness import ROOT, free_port, wait_until

WORKBENCH = RECIPES / "workbench.wasm"


@pytest.fixture
def site(serve):
    return serve(WORKBENCH)


@pytest.mark.parametrize("method", ["GET", "PATCH", "PURGE"])
def test_a_request_and_its_response(site, method):
    tags = ["--header", "x-tag: a", "--header", "X-TAG: é"]
    answer = site.curl("/a%20b/describe?other&key=1+%2B%C3%A9%zz&key=2", "--request", method, *tags)
    assert answer.text == f"{method} {site.url.removeprefix('http://')} /a%20b/describe 1 +é%zz [a, é]"
    assert (answer.status, answer.headers("set-cookie"), answer.headers("connection")) == (201, ["a=1", "b=2"], [])
    assert answer.headers("content-length") == [str(len(answer.body))]
    assert site.curl("/empty").status == 204


def test_percent_encoding_agrees_with_python(site):
    generator = random.Random(1)
    text = "".join(generator.choices("az09-._~%%%+ /?&=#\0\n\x7féß🍵", k=5000))
    assert site.curl("/encode", body=text.encode()).text == quote(text, safe="")
    escapes = "".join(generator.choices(["%41", "%c3%A9", "%2f", "%g", "%4g", "+", "é"], k=5000)) + "%4"
    assert site.curl("/decode", body=escapes.encode()).text == unquote(escapes)


def test_a_body_larger_than_memory_is_echoed(serve):
    body = random.Random(2).randbytes(40 << 20)
    answer = serve(WORKBENCH, "--set", "memory=32MiB").curl("/echo", body=body)
    assert answer.is_whole and answer.body == body


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("/throw?key=stock", "out of stock"),
        ("/twice", "a body can be read only once"),
        ("/header?key=a%0D%0Aset-cookie:+b", "the header 'x-value' has an invalid name or value"),
    ],
)
def test_an_exception_is_logged_and_not_shown(site, path, message):
    answer = site.curl(path)
    assert answer.status == 500 and message not in answer.text
    wait_until(lambda: message in site.log())


def test_an_exception_half_way_cuts_the_response_off(site):
    assert not site.curl("/break").is_whole
    wait_until(lambda: "half way" in site.log())


def test_the_standard_library_prints_and_has_clocks_and_randomness(site):
    first, second = (site.curl("/library").text.split() for _ in range(2))
    assert first[0] != second[0] and abs(int(first[1]) - time.time()) < 120 and first[2] == "true"
    wait_until(lambda: "é" * 1000 in site.log())


def fetch(site, url, *flags, body=None, timeout=""):
    return site.curl(f"/fetch?url={quote(url, safe='')}{timeout and f'&timeout={timeout}'}", *flags, body=body)


def test_fetch(serve, upstream):
    site = serve(WORKBENCH, "--set", f"allow_outbound={upstream}")
    answer = fetch(site, f"{upstream}?a=b#fragment", "--header", "x-tag: one")
    assert (answer.status, answer.headers("x-seen"), answer.body) == (418, ["GET /?a=b one"], b"")
    body = random.Random(3).randbytes(3 << 20)
    answer = fetch(site, f"{upstream}/a/b", "--request", "PURGE", body=body)
    assert answer.headers("x-seen") == ["PURGE /a/b None"] and answer.body == body
    assert fetch(site, f"{upstream}/refuse", body=body * 10).status == 413
    assert not fetch(site, f"{upstream}/short", body=body).is_whole


def test_fetch_fails_with_a_reason(serve, upstream):
    closed = f"http://127.0.0.1:{free_port()}"
    site = serve(WORKBENCH, "--set", f"allow_outbound={upstream},{closed}")
    assert fetch(site, closed, body=bytes(1 << 20)).text == "connection-refused"
    assert "timeout" in fetch(site, f"{upstream}/stall", timeout="50").text
    assert fetch(site, "file:///a").text == "a URL must start with http:// or https://"
    assert fetch(site, f"{upstream}/a b").text.endswith("is invalid")
    assert fetch(serve(WORKBENCH), upstream).text == "HTTP-request-denied"


def test_variables(serve):
    site = serve(WORKBENCH, "--env", "COLOUR=grün")
    assert (site.curl("/variable?key=COLOUR").text, site.curl("/variable?key=SIZE").text) == ("grün", "unset")


def test_a_bucket(site):
    value = random.Random(4).randbytes(200_000)
    assert (site.curl("/get?key=a").status, site.curl("/has?key=a").text) == (404, "false")
    assert site.curl("/set?key=a", body=value).status == 204
    assert (site.curl("/get?key=a").body, site.curl("/has?key=a").text) == (value, "true")
    refusal = site.curl("/increment?key=a", body=b"1")
    assert refusal.status == 409 and refusal.text.startswith("bucket 'things': ")
    site.curl("/delete?key=a")
    assert [site.curl("/increment?key=a", body=delta).text for delta in (b"5000000000", b"-1")] == [
        "5000000000",
        "4999999999",
    ]


def test_keys_come_from_every_page(site):
    site.curl("/fill?key=2500")
    assert sorted(site.curl("/keys").text.split()) == sorted(f"key{number}" for number in range(2500))


def test_concurrent_updates_lose_nothing(site):
    with ThreadPoolExecutor(8) as pool:
        sizes = pool.map(lambda _: len(site.curl("/append?key=a").body), range(40))
    assert sorted(sizes) == list(range(1, 41))


def test_a_named_instance_keeps_its_state_and_leaks_no_handles(start_daemon):
    tenant = {"hosts": ["*"], "modules": {"bench": str(WORKBENCH)}, "routes": {"/{instance}": "bench"}}
    daemon = start_daemon(http=["http://127.0.0.1:0"], tenants={"acme": tenant})
    daemon.vm("acme").CreateInstance(name="one", module="bench")
    url = daemon.admin().GetDaemon().http_addresses[0] + "/one/count"

    def memory_after(first, last):
        assert subprocess.check_output([*CURL, f"{url}?[{first}-{last}]"], text=True).endswith(f"{last} {last}")
        return daemon.vm("acme").ListInstances().instances[0].memory_bytes

    assert memory_after(1, 20) == memory_after(21, 300)
    daemon.restart()
    assert curl(daemon.admin().GetDaemon().http_addresses[0] + "/one/count").text == "301 301"
    daemon.vm("acme").UpgradeInstance(name="one")
    assert curl(daemon.admin().GetDaemon().http_addresses[0] + "/one/count").text == "302 302"


def test_an_upgrade_names_the_function_that_is_missing(vm):
    plain = (RECIPES / "Kotlin/Visits.wasm").read_bytes()
    for name, old, new in (("saveState", plain, WORKBENCH.read_bytes()), ("loadState", WORKBENCH.read_bytes(), plain)):
        vm.Compile(name="m", source=old)
        vm.CreateInstance(name=name, module="m")
        vm.Compile(name="m", source=new)
        with fails("ABORTED", f"code has no `fun {name}("):
            vm.UpgradeInstance(name=name)


@pytest.mark.parametrize(("words", "message"), [([], "no source"), (["-x"], "unknown flag -x"), (["no.kt"], "no.kt")])
def test_the_command_names_a_mistake(words, message):
    done = subprocess.run([ROOT / "sdk/kotlin/tenure-kotlin", *words], capture_output=True, text=True)
    assert done.returncode and message in done.stderr
