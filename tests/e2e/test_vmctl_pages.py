"""vmctl's lists, against a stand-in for the daemon that gives two items at a time."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from api import Service, message_class
from harness import BIN

COUNT = 5
MEMORY = {"limit_bytes": 256 << 20, "bytes": {"heap": 0, "code": 1 << 20, "linear_memories": 127 << 20}}
# The method, its list, an item without its name, the field that names it, and the reply's other fields.
LISTS = {
    "ListTenants": ("tenants", {"state": "idle", "stats": {"buffered_bytes": 3 << 20}}, "name", {}),
    "ListTokens": ("tokens", {}, "id", {}),
    "ListCalls": ("calls", {"state": "sending", "buffered_bytes": 3 << 20}, "function", {}),
    "ListModules": ("modules", {}, "name", {}),
    "GetModule": ("functions", {"code_bytes": 1}, "name", {"name": "big"}),
    "ListInstances": ("instances", {"memory_bytes": 3 << 20, "in_memory": True}, "name", {"memory": MEMORY}),
}
NAMES = [f"item{number}" for number in range(COUNT)]


class PagingDaemon(grpc.GenericRpcHandler):
    fails_on = None

    def service(self, call):
        service, name = call.method[1:].split("/")
        method = Service(None, service).method(name)
        request, reply = message_class(method.input_type[1:]), message_class(method.output_type[1:])

        def answer(asked, context):
            if name == "InspectHeap":
                return reply(memory=MEMORY)
            if not asked.page_size or asked.page_token == self.fails_on:
                context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "no such page")
            field, item, key, others = LISTS[name]
            first = int(asked.page_token or 0)
            items = [item | {key: each} for each in NAMES[first : first + 2]]
            return reply(**{field: items}, **others, next_page_token=str(first + 2) if first + 2 < COUNT else "")

        return grpc.unary_unary_rpc_method_handler(answer, request.FromString, reply.SerializeToString)


@pytest.fixture
def stand_in():
    return PagingDaemon()


@pytest.fixture
def vmctl(home, stand_in):
    def run(words, status=0):
        command = [BIN / "vmctl", "--addr", f"unix:{home}/socket", *words.split()]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert done.returncode == status, done.stderr
        return done.stdout

    server = grpc.server(ThreadPoolExecutor(1), [stand_in])
    server.add_insecure_port(f"unix:{home}/socket")
    server.start()
    yield run
    server.stop(None).wait()


@pytest.mark.parametrize(
    "words, method",
    [
        ("tenant list", "ListTenants"),
        ("top --interval 1ms", "ListTenants"),
        ("token list", "ListTokens"),
        ("call list", "ListCalls"),
        ("module list", "ListModules"),
        ("module show big", "GetModule"),
        ("instance list", "ListInstances"),
    ],
)
def test_every_page_is_read(vmctl, stand_in, words, method):
    field, _, key, _ = LISTS[method]
    assert [word for word in vmctl(words).split() if word.startswith("item")] == NAMES
    reply = json.loads(vmctl(f"-o json {words}"))
    assert [item[key] for item in reply[field]] == NAMES and "next_page_token" not in reply
    stand_in.fails_on = "4"
    assert vmctl(words, status=1) == ""


@pytest.mark.parametrize(
    "words, heading", [("top --interval 1ms", "BUFFERED"), ("call list", "BUFFERED"), ("instance list", "MEMORY")]
)
def test_bytes_are_shown_in_their_column(vmctl, words, heading):
    headings, first, *_ = vmctl(words).splitlines()
    assert first[: headings.index(heading) + len(heading)].endswith(" 3.00MiB")


@pytest.mark.parametrize("words", ["heap", "instance list"])
def test_all_of_memory_is_accounted_for(vmctl, words):
    table = [line.split() for line in vmctl(words).split("\n\n")[-1].splitlines()]
    assert table == [
        ["MEMORY", "BYTES", "OF", "256MiB"],
        ["linear_memories", "127MiB", "49.6%"],
        ["code", "1.00MiB", "0.39%"],
        ["total", "128MiB", "50%"],
    ]
