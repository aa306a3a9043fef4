"""What the soak's tenants do, and what their replies must be. Only one thread drives a tenant, so that is known."""

import base64
import contextlib
import http.client
import os
import signal
import threading
import time

import grpc
from api import ROOT, fault_of
from components import invoke, world_guest
from graph_model import MASK, Graph
from harness import PROBE, built_guest, free_port, wait_until
from web import Site, head

MODULES = {
    "probe": PROBE,
    "graph": ROOT / "tests/snapshot/graph.wat",
    "data": world_guest("data"),
    "cgi": built_guest("cgi"),
    "proxy": built_guest("proxy"),
}
APP = (
    '(func (export "version") (result i32) (i32.const {})) (func (export "tenure-save")) (func (export "tenure-load"))'
)
RETURNS, TRAPS = 0, 1
LOST = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.INTERNAL, grpc.StatusCode.CANCELLED)
STATUS_OF_DENIAL = 565
KEYS = 8


class Server(Site):
    """A daemon that may be killed while it is in use."""

    def __init__(self, start_daemon):
        super().__init__(start_daemon, http=[f"http://127.0.0.1:{free_port()}"])
        self.restarting = threading.Lock()
        self.kills = self.lost_calls = 0

    def crash(self):
        with self.restarting:
            self.kills += 1
            self.daemon.process.kill()
            self.daemon.process.wait()
            self.daemon.start()

    def life(self):
        """Waits until it is up, and says which life that is."""
        with self.restarting:
            return self.kills


class DurableTenant:
    """It does only what it can check when the daemon is killed half way."""

    def __init__(self, server, upstream, number, generator):
        self.server, self.daemon, self.upstream, self.random = server, server.daemon, upstream, generator
        self.name, self.host = f"t{number}", f"t{number}.test"
        self.create()

    def create(self):
        settings = {"memory": "32MiB", "timeout": "120s", "hosts": self.host}
        settings["allow_outbound"] = f"http://{self.upstream.authority}"
        self.daemon.admin().CreateTenant(name=self.name, settings=settings)
        self.token, self.life = self.daemon.admin().CreateToken(tenant=self.name).secret, None
        self.connect()
        for name, path in MODULES.items():
            self.vm.Compile(name=name, source=path.read_bytes())
        for name in ("cgi", "proxy"):
            self.vm.AddRoute(prefix=f"/{name}", module=name)
        self.graph, self.bucket = Graph(), {}
        self.vm.CreateInstance(name="graph", module="graph")
        self.vm.Compile(name="app", source=APP.format(0).encode())
        self.vm.CreateInstance(name="pinned", module="app")
        self.version = self.pinned_version = 0

    def connect(self):
        if self.life != (life := self.server.life()):
            self.life, self.vm = life, self.daemon.vm(token=self.token)

    def attempt(self, act):
        """Returns [its result], or [] if the daemon was killed under it."""
        self.connect()
        try:
            return [act()]
        except (grpc.RpcError, OSError, http.client.HTTPException) as error:
            if self.server.life() == self.life or (isinstance(error, grpc.RpcError) and error.code() not in LOST):
                raise
        self.server.lost_calls += 1
        return []

    def retry(self, act):
        while not (results := self.attempt(act)):
            continue
        return results[0]

    def body(self):
        return self.random.randbytes(self.random.choice([0, 10, 1000, 300_000]))

    # ---- Durable instances

    def plan_change(self):
        """Changes the model. Returns what sends the same change, with a key that makes it safe to send again."""
        seed, steps = self.random.getrandbits(31), self.random.choice([1, 5, 20])
        self.graph.change(seed, steps)
        fields = {"instance": "graph", "idempotency_key": f"{self.graph.calls}", "future": True}
        return lambda: self.vm.call("change", seed, steps, RETURNS, **fields)

    def change(self):
        send = self.plan_change()
        assert self.retry(lambda: send().result()).results[0].i32 == self.graph.calls

    def read_graph(self):
        assert self.retry(lambda: self.vm.number("digest", instance="graph")) & MASK == self.graph.digest()

    def roll_back(self):
        try:
            self.retry(lambda: self.vm.call("change", self.random.getrandbits(31), 20, TRAPS, instance="graph"))
        except grpc.RpcError as error:
            assert fault_of(error).kind == "trap"
        else:
            raise AssertionError("the call did not trap")
        self.read_graph()

    def replace_graph(self, make):
        def has_graph():
            return self.retry(lambda: any(each.name == "graph" for each in self.vm.ListInstances().instances))

        while not self.attempt(lambda: self.vm.DeleteInstance(name="graph")) and has_graph():
            continue
        while not self.attempt(make) and not has_graph():
            continue
        self.read_graph()

    def start_afresh(self):
        self.graph = Graph()
        self.replace_graph(lambda: self.vm.CreateInstance(name="graph", module="graph"))

    def export_and_import(self):
        chunks = self.retry(lambda: [{"data": chunk.data} for chunk in self.vm.ExportInstance(name="graph")])
        self.replace_graph(lambda: self.vm.ImportInstance([{"name": "graph"}, *chunks]))

    # ---- Versions

    def check_versions(self):
        assert self.retry(lambda: self.vm.number("version", module="app")) == self.version
        assert self.retry(lambda: self.vm.number("version", instance="pinned")) == self.pinned_version

    def redeploy(self):
        self.version = self.random.randrange(1 << 30)
        self.retry(lambda: self.vm.Compile(name="app", source=APP.format(self.version).encode()))
        self.check_versions()

    def upgrade(self):
        self.retry(lambda: self.vm.UpgradeInstance(name="pinned"))
        self.pinned_version = self.version
        self.check_versions()

    # ---- Buckets

    def call_data(self, function, *arguments):
        return invoke(self.vm, function, *arguments, module="data")

    def stored(self, key):
        value = self.retry(lambda: self.call_data("get", key))["ok"]
        return None if value is None else base64.b64decode(value)

    def use_bucket(self):
        key, text = f"k{self.random.randrange(KEYS)}", self.random.randbytes(self.random.randrange(3000)).hex()
        assert self.stored(key) == self.bucket.pop(key, None)
        match self.random.randrange(3):
            case 0:
                assert self.retry(lambda: self.call_data("delete", key)) == {"ok": None}
            case 1:
                assert self.retry(lambda: self.call_data("set", key, text)) == {"ok": None}
                self.bucket[key] = text.encode()
            case 2:
                self.retry(lambda: self.vm.PutValue(bucket="shelf", key=key, value=text.encode()))
                self.bucket[key] = text.encode()
        listed = self.retry(lambda: self.vm.ListKeys(bucket="shelf")).keys
        assert {key.name: key.size_bytes for key in listed} == {key: len(value) for key, value in self.bucket.items()}

    def increment(self):
        """One that is lost has happened once, or not at all."""
        before = self.bucket.get("count")
        after = int(before or 0) + 1
        results = self.attempt(lambda: self.call_data("increment", "count", 1))
        assert results in ([], [{"ok": after}])
        now = self.stored("count")
        assert now == b"%d" % after or (now == before and not results)
        self.bucket |= {"count": now} if now else {}

    # ---- HTTP

    def request(self, path, body, headers=None):
        return self.retry(lambda: self.server.request(path, body, headers, host=self.host))

    def serve(self):
        body = self.body()
        response = self.request(self.random.choice(["/cgi/echo", "/proxy"]), body)
        assert (response.status, response.body) == (200, body)

    def call_out(self):
        body, answer = self.body(), self.body()
        self.upstream.reply = b"HTTP/1.1 201 Made\r\nContent-Length: %d\r\n\r\n%s" % (len(answer), answer)
        response = self.request("/proxy", body, {"X-To": self.upstream.authority})
        assert (response.status, response.body) == (201, answer)
        assert body in [request.body for request in self.upstream.requests]
        self.upstream.requests.clear()

    ACTIONS = {
        change: 100,
        read_graph: 20,
        roll_back: 10,
        start_afresh: 4,
        export_and_import: 4,
        redeploy: 20,
        upgrade: 5,
        use_bucket: 50,
        increment: 20,
        serve: 80,
        call_out: 50,
    }

    def act(self):
        [action] = self.random.choices(list(self.ACTIONS), self.ACTIONS.values())
        action(self)
        return action.__name__


class SparedTenant(DurableTenant):
    """Its daemon is never killed, and neither is its worker, since a leak in one that is would never show."""

    def create(self):
        super().create()
        self.new_instance()

    def new_instance(self):
        self.instance_id = self.vm.CreateInstance(name="kept", module="probe", volatile=True).instance_id
        self.count = 0

    def replace_instance(self):
        self.vm.DeleteInstance(name="kept")
        self.new_instance()

    def call(self):
        self.count += 1
        assert self.vm.number("next", instance="kept", instance_id=self.instance_id) == self.count
        assert self.vm.number("next") == 1

    def stream(self):
        pieces = [self.random.randbytes(self.random.randrange(100_000)) for _ in range(4)]
        replies = self.vm.ExecuteStream([{"module": "probe", "function": "echo"}] + [{"stdin": p} for p in pieces])
        assert b"".join(reply.stdout for reply in replies) == b"".join(pieces)

    def allocate(self):
        self.vm.call("churn", 30_000)

    def cancel(self):
        spinning = self.vm.call("spin", future=True)
        time.sleep(self.random.random() / 100)
        spinning.cancel()

    def fail(self):
        error = self.vm.call(self.random.choice(["trap", "throw", "recurse"]), future=True).exception()
        assert error.code().name == "ABORTED", error

    def log(self):
        """Enough that a tenant's log is soon as long as it gets."""
        lines = [self.random.randbytes(2000).hex() for _ in range(4)]
        for line in lines:
            self.call_data("log", "info", "", line)
        wait_until(lambda: any(lines[-1].encode() in entry.text for entry in self.vm.GetLogs()))

    def hang_up(self):
        request = head("/cgi/echo", "Content-Length: 100", method="POST", host=self.host)
        with self.server.dial() as client:
            client.sendall(request + b"a part")
            time.sleep(self.random.random() / 100)

    def be_denied(self):
        assert self.request("/proxy", None, {"X-To": "denied.invalid"}).status == STATUS_OF_DENIAL

    def reconnect(self):
        created = self.daemon.admin().CreateToken(tenant=self.name, calls_only=True)
        with self.daemon.tcp_channel() as channel:
            assert self.daemon.vm(token=created.secret, channel=channel).number("add", 1, 2) == 3
        self.daemon.admin().RevokeToken(id=created.token.id)

    def reload(self):
        self.daemon.admin().Reload()

    ACTIONS = DurableTenant.ACTIONS | {
        call: 150,
        replace_instance: 5,
        stream: 20,
        allocate: 10,
        cancel: 20,
        fail: 20,
        log: 20,
        hang_up: 10,
        be_denied: 5,
        reconnect: 5,
        reload: 1,
    }


class Tenant(SparedTenant):
    def kill_worker(self):
        """In the middle of a change, which is then sent again."""
        pid, send = self.daemon.worker_pid(self.name), self.plan_change()
        first = send()
        time.sleep(self.random.random() ** 2 / 200)
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: self.daemon.tenant(self.name).worker_pid != pid)
        with contextlib.suppress(grpc.RpcError):
            assert first.result().results[0].i32 == self.graph.calls
        assert first.code() in (grpc.StatusCode.OK, *LOST), first
        self.daemon.admin().UpdateTenant(name=self.name)  # Ends any back-off.
        assert send().result().results[0].i32 == self.graph.calls
        self.read_graph()
        self.new_instance()

    def recreate(self):
        self.daemon.admin().DeleteTenant(name=self.name)
        self.create()

    ACTIONS = SparedTenant.ACTIONS | {kill_worker: 5, recreate: 3}
