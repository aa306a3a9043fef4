"""A real tenured in a folder of its own, on a Unix socket and loopback only."""

import collections
import os
import pwd
import re
import shlex
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import grpc
import yaml
from api import ROOT, Service, Vm

BUILD = Path(os.environ.get("TENURE_BUILD", ROOT / "build"))
BIN = BUILD / "bin"
DAEMON_COMMAND = shlex.split(os.environ.get("TENURE_DAEMON", "")) or [BIN / "tenured"]
IS_SANITIZED = BUILD.name == "sanitize"
GUESTS = Path(__file__).parent / "guests"
PROBE = GUESTS / "probe.wat"
# Goes before a command. A shell starts background jobs with SIGINT ignored, and their children inherit that.
WITH_SIGINT = ["env", "--default-signal=INT"]
GRPCURL = os.environ.get("GRPCURL") or shutil.which("grpcurl")
CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
]
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def built_guest(name):
    """The module that is kept beside its source, or under `make test-guests` a fresh build of it."""
    fresh = os.environ.get("TENURE_FRESH_GUESTS")
    folders = [Path(fresh)] if fresh else [GUESTS, ROOT / "bench/guests/kotlin"]
    (module,) = [path for folder in folders for path in folder.glob(f"{name}.wasm")]
    return module


def as_user(name):
    """Goes before a command, and does nothing unless this is root. Popen's `user` would make it fork, and on Debian 13
    gRPC's handler for that never returns."""
    if os.geteuid() != 0:
        return []
    account = pwd.getpwnam(name)
    return [shutil.which("setpriv"), f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]


def wait_until(condition, seconds=30):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.01)
    return value


RESERVED_PORTS = collections.deque()


def free_port():
    """The port stays bound, so the kernel offers it to nobody else. A server with SO_REUSEADDR can still listen."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    RESERVED_PORTS.append(holder)
    if len(RESERVED_PORTS) > 64:
        RESERVED_PORTS.popleft().close()
    return holder.getsockname()[1]


def make_certificate(home, name, hosts="IP:127.0.0.1,DNS:tenure"):
    """Self-signed, so that it is its own authority."""
    subject = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={hosts}"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
    command = ["openssl", "req", "-x509", "-days", "2", *subject, *key, "-out", f"{name}.crt"]
    subprocess.run(command, cwd=home, check=True, capture_output=True)


def status_kib(pid, key):
    return int(re.search(rf"{key}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()).group(1))


def children_of(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for file in lists for child in file.read_text().split()]


def state_of(task):
    """The letter that ps shows for this folder of /proc. What has gone counts as a zombie."""
    try:
        return (task / "stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def is_alive(pid):
    return state_of(Path(f"/proc/{pid}")) != "Z"


def freeze(pid):
    """Waits for every thread, since one that is running goes on for a moment after the signal."""
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: all(state_of(task) in "TZ" for task in Path(f"/proc/{pid}/task").iterdir()))


class Daemon:
    """Keywords are top-level keys of its configuration; None leaves one out. `tcp_address` is listened on too."""

    def __init__(self, home, **keys):
        self.home = Path(home)
        self.socket = self.home / "tenure.sock"
        self.address = f"unix:{self.socket}"
        self.tcp_address = f"127.0.0.1:{free_port()}"
        self.metrics_address = f"127.0.0.1:{free_port()}"
        self.config = self.home / "tenure.yaml"
        self.keys = {"listen": [self.address, self.tcp_address], "metrics": self.metrics_address, "state_dir": "state"}
        self.command = DAEMON_COMMAND
        self.process = None
        self.channel = None
        self.popen = {}
        self.configure(**keys)

    def configure(self, **keys):
        self.keys = {key: value for key, value in {**self.keys, **keys}.items() if value is not None}
        self.config.write_text(yaml.safe_dump(self.keys))

    def start(self, **popen):
        starts = self.log().count(" is ready")
        with open(self.home / "tenured.log", "ab") as log:
            self.process = subprocess.Popen(
                [*self.command, "--config", self.config], stderr=log, **(self.popen | popen)
            )
        wait_until(lambda: self.log().count(" is ready") > starts or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()
        self.channel = grpc.insecure_channel(self.address, CHANNEL_OPTIONS)
        return self

    def stop(self, how=signal.SIGTERM):
        """Returns its exit status."""
        if self.channel:
            self.channel.close()
            self.channel = None
        self.process.send_signal(how)
        try:
            return self.process.wait(45)
        finally:
            self.process.kill()

    def restart(self, how=signal.SIGTERM):
        self.stop(how)
        return self.start()

    def cut_power_at_each_stop(self, ignores_sync=False):
        """Restarts it so that, from now on, it loses what it has not synced when it ends. See power_cut.c."""
        library = BUILD / "tests/e2e/power_cut.so"
        assert library.exists()
        sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        variables = {"LD_PRELOAD": str(library), "ASAN_OPTIONS": sanitizer}
        self.popen["env"] = os.environ | variables | ({"POWER_CUT_IGNORES_SYNC": "1"} if ignores_sync else {})
        return self.restart()

    def reload(self, **keys):
        self.configure(**keys)
        return self.admin().Reload()

    def log(self):
        path = self.home / "tenured.log"
        return path.read_text(errors="replace") if path.exists() else ""

    def vm(self, tenant=None, token=None, channel=None):
        return Vm(channel or self.channel, tenant, token)

    def admin(self, token=None, channel=None):
        return Service(channel or self.channel, "tenure.v1.Admin", token=token)

    def tcp_channel(self):
        return grpc.insecure_channel(self.tcp_address, CHANNEL_OPTIONS)

    def vmctl(self, *args, stdin=b"", check=True):
        command = [BIN / "vmctl", "--addr", self.address, *map(str, args)]
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=120)
        assert not check or done.returncode == 0, done.stderr.decode(errors="replace")
        return done

    def add_tenant(self, name, **settings):
        """Creates a tenant that has the module `probe`, and returns a client for it."""
        self.admin().CreateTenant(name=name, settings={key: str(value) for key, value in settings.items()})
        vm = self.vm(name)
        vm.Compile(name="probe", source=PROBE.read_bytes())
        return vm

    def tenant(self, name):
        return self.admin().ListTenants(name=name).tenants[0]

    def worker_pid(self, tenant):
        return wait_until(lambda: self.tenant(tenant).worker_pid)

    def running_calls(self, tenant=""):
        return [call for call in self.admin().ListCalls(tenant=tenant).calls if call.state == "running"]

    def get(self, path):
        with HTTP.open(f"http://{self.metrics_address}{path}", timeout=30) as page:
            return page.read().decode()

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        lines = [line for line in self.get("/metrics").splitlines() if line.startswith((name + "{", name + " "))]
        wanted = [f'{key}="{value}"' for key, value in labels.items()]
        return sum(float(line.split()[-1]) for line in lines if all(label in line for label in wanted))
