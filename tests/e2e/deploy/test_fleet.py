"""deploy/fleet: three daemons behind a real nginx, and the manifests on a real API server. All is on loopback."""

import itertools
import json
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from harness import BIN, PROBE, ROOT, Daemon, built_guest, free_port, make_certificate, wait_until
from members import a_second_later, module, outcome

FLEET = ROOT / "deploy/fleet"
TENANTS = [f"t{number}" for number in range(16)]
OPERATOR = "operator-".ljust(64, "x")


@pytest.fixture
def tls(home):
    """A folder with a certificate for the name `tenure`, which is its own authority."""
    folder = home / "tls"
    folder.mkdir()
    make_certificate(folder, "tls")
    shutil.copy(folder / "tls.crt", folder / "ca.crt")
    return folder


class Fleet:
    """Runs the shipped files, with only addresses and paths changed. Each daemon has an address of its own."""

    def __init__(self, home, tls, store):
        self.home, self.tls, self.store = home, tls, store
        self.grpc_port, self.http_port, self.proxy_grpc_port, self.proxy_http_port = (free_port() for _ in range(4))
        self.daemons = []
        (home / "operator.token").write_text(OPERATOR)
        (home / "password").write_text("trusted\n")

    def add_daemon(self):
        address = f"127.0.0.{len(self.daemons) + 2}"
        folder = self.home / f"node{len(self.daemons)}"
        folder.mkdir()
        (folder / "tls").symlink_to(self.tls)
        keys = yaml.safe_load((FLEET / "tenure.yaml").read_text())
        del keys["metrics"]
        keys |= {"store": self.store, "store_password_file": "../password", "operator_token_file": "../operator.token"}
        keys |= {"listen": [f"unix:{folder}/tenure.sock", f"{address}:{self.grpc_port}"]}
        keys |= {"http": [f"https://{address}:{self.http_port}"], "trusted_proxies": ["127.0.0.0/8"]}
        self.daemons.append(Daemon(folder, state_dir=None, **keys).start())
        with open(self.home / "addresses", "a") as addresses:
            print(address, "STREAM tenure-pods", file=addresses)

    def start_proxy(self, start_server):
        ports = {"listen 7443": f"listen 127.0.0.1:{self.proxy_grpc_port}", ":7070": f":{self.grpc_port}"}
        ports |= {"listen 8443": f"listen 127.0.0.1:{self.proxy_http_port}", ":8443": f":{self.http_port}"}
        for name in ("nginx.conf", "proxy.sh"):
            text = (FLEET / name).read_text().replace("/tmp/", f"{self.home}/")
            for shipped, ours in ports.items():
                text = text.replace(shipped + " ", ours + " ")
            (self.home / name).write_text(text)
        (self.home / "getent").write_text(f"#!/bin/sh\ncat {self.home}/addresses\n")  # Stands for DNS.
        (self.home / "getent").chmod(0o755)
        self.home.chmod(0o755)
        path = {"PATH": f"{self.home}:/usr/sbin:/usr/bin:/bin"}
        start_server("sh", self.home / "proxy.sh", "tenure-pods", self.home / "nginx.conf", env=path)
        wait_until(lambda: self.vmctl("status", check=False).returncode == 0)

    def vmctl(self, *args, token=OPERATOR, stdin="", check=True):
        command = [
            BIN / "vmctl",
            "--addr",
            f"127.0.0.1:{self.proxy_grpc_port}",
            "--ca-file",
            self.tls / "ca.crt",
            *args,
        ]
        done = subprocess.run(
            command, input=stdin, env={"TENURE_TOKEN": token}, capture_output=True, text=True, timeout=60
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def post(self, host, body, address=None):
        target = f"{address}:{self.http_port}" if address else f"127.0.0.1:{self.proxy_http_port}"
        command = ["curl", "--silent", "--show-error", "--fail", "--noproxy", "*", "--cacert", self.tls / "ca.crt"]
        command += ["--connect-to", f"::{target}", "--header", f"Host: {host}", "--data", body, "https://tenure/"]
        return subprocess.check_output(command, text=True, timeout=60)

    def counts(self):
        return {self.vmctl("-t", name, "exec", "-i", "kept", "--create", "probe", "next").stdout for name in TENANTS}


@pytest.fixture
def fleet(home, tls, postgres, start_server):
    fleet = Fleet(home, tls, postgres.url(postgres.new_schema()))
    try:
        for _ in range(3):
            fleet.add_daemon()
        fleet.start_proxy(start_server)
        yield fleet
    finally:
        for daemon in fleet.daemons:
            daemon.stop()


def served_by(daemon):
    return {tenant.name for tenant in daemon.admin().ListTenants().tenants if tenant.worker_pid}


def test_a_tenant_is_made_through_the_proxy_and_served_by_every_daemon(fleet):
    fleet.vmctl("tenant", "create", "acme", "--set", "hosts=acme.test")
    made = json.loads(fleet.vmctl("-o", "json", "token", "create", "acme").stdout)
    token = made["secret"]
    fleet.vmctl("-t", "acme", "compile", built_guest("proxy"), "--name", "site", token=token)
    fleet.vmctl("-t", "acme", "compile", built_guest("nested"), "--name", "nested", token=token)
    fleet.vmctl("-t", "acme", "route", "add", "/", "site", token=token)
    a_second_later()
    pages = {fleet.post("acme.test", "hello", address) for address in (None, "127.0.0.2", "127.0.0.3", "127.0.0.4")}
    assert pages == {"hello"}

    def calls():
        request = {"module": "nested", "function": "run", "args": [{"json": "2"}]}
        return [
            outcome(lambda each=each: each.vm(token=token).Execute(**request).results[0].json) for each in fleet.daemons
        ]

    assert calls() == ["1"] * 3
    assert fleet.vmctl("status").stdout.count("also on ") == 2
    fleet.vmctl("token", "revoke", made["token"]["id"])
    a_second_later()
    assert calls() == ["UNAUTHENTICATED"] * 3


def test_a_daemon_is_lost_and_another_added(fleet):
    for name in TENANTS:
        fleet.vmctl("tenant", "create", name)
        fleet.vmctl("-t", name, "compile", PROBE)
    assert (fleet.counts(), fleet.counts()) == ({"1\n"}, {"2\n"})
    shares = [served_by(daemon) for daemon in fleet.daemons]
    assert sorted(name for share in shares for name in share) == sorted(TENANTS)
    assert max(map(len, shares)) < len(TENANTS)

    max(fleet.daemons, key=lambda daemon: len(served_by(daemon))).stop(signal.SIGKILL)
    assert fleet.counts() == {"3\n"}

    fleet.add_daemon()
    names = (f"t{number}" for number in itertools.count())
    newcomer = fleet.daemons[-1].process.pid
    wait_until(lambda: json.loads(fleet.vmctl("-t", next(names), "-o", "json", "status").stdout)["pid"] == newcomer)
    assert fleet.counts() == {"4\n"}


def test_streams_and_faults_pass_through_the_proxy_and_no_call_is_repeated(fleet):
    fleet.vmctl("tenant", "create", "acme")
    fleet.vmctl("-t", "acme", "compile", PROBE)
    text = "0123456789" * 500000
    assert fleet.vmctl("-t", "acme", "exec", "probe", "echo", stdin=text).stdout == text
    overflow = fleet.vmctl("-t", "acme", "exec", "probe", "recurse", check=False)
    assert overflow.returncode == 134 and "at recurse" in overflow.stderr
    with ThreadPoolExecutor() as pool:
        sleeping = pool.submit(fleet.vmctl, "-t", "acme", "exec", "probe", "sleep", "9000", check=False)
        (own,) = wait_until(lambda: [daemon for daemon in fleet.daemons if daemon.running_calls("acme")])
        own.restart(signal.SIGKILL)
    assert sleeping.result().returncode != 0
    assert fleet.vmctl("-t", "acme", "exec", "probe", "next").stdout == "1\n"
    assert [daemon for daemon in fleet.daemons if "acme" in served_by(daemon)] == [own]


def test_declared_only_works_without_a_database(home, start_daemon):
    (home / "version.wat").write_bytes(module(1))
    tenants = {"acme": {"modules": {"version": str(home / "version.wat"), "probe": str(PROBE)}}}
    daemons = [start_daemon(state_dir=None, declared_only=True, tenants=tenants) for _ in range(2)]
    (home / "version.wat").write_bytes(module(2))
    for daemon in daemons:
        vm = daemon.vm("acme")
        assert vm.number("get", module="version") == 1
        daemon.reload()
        assert vm.number("get", module="version") == 2
        vm.CreateInstance(name="kept", module="probe")
        assert vm.number("next", instance="kept") == 1
        assert outcome(vm.Compile, name="other", source=module(3)) == "FAILED_PRECONDITION"
        assert outcome(vm.AddRoute, prefix="/", module="probe") == "FAILED_PRECONDITION"


@pytest.mark.skipif(not all(map(shutil.which, ["etcd", "kube-apiserver", "kubectl"])), reason="needs Kubernetes")
def test_kubernetes_accepts_the_manifests(home, tls, start_server):
    store, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    (home / "tokens.csv").write_text("secret,admin,1,system:masters\n")
    start_server(
        *f"""etcd --data-dir={home}/etcd --listen-client-urls={store} --advertise-client-urls={store}
        --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}""".split()
    )
    api_server = start_server(
        *f"""kube-apiserver --etcd-servers={store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
        --secure-port={port} --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24
        --tls-cert-file={tls}/tls.crt --tls-private-key-file={tls}/tls.key --token-auth-file={home}/tokens.csv
        --service-account-key-file={tls}/tls.crt --service-account-signing-key-file={tls}/tls.key
        --service-account-issuer=https://127.0.0.1:{port}""".split()
    )

    def kubectl(words, check=True):
        login = f"--server=https://127.0.0.1:{port} --certificate-authority=ca.crt --token=secret --warnings-as-errors"
        command = [shutil.which("kubectl"), *login.split(), *words.split()]
        done = subprocess.run(command, cwd=tls, env={"HOME": home}, capture_output=True, text=True, timeout=120)
        assert not check or done.returncode == 0, done.stderr
        return done.stdout

    wait_until(lambda: kubectl("get namespace default", check=False) or api_server.poll() is not None, 180)
    for mode in ("enforce", "warn"):
        kubectl(f"label namespace default pod-security.kubernetes.io/{mode}=restricted")
    kubectl("create secret generic tenure-tls --from-file=tls.crt --from-file=tls.key --from-file=ca.crt")
    kubectl(f"apply --validate=strict -k {FLEET}")
    assert json.loads(kubectl("get configmap tenure -o json"))["data"] == {
        "tenure.yaml": (FLEET / "tenure.yaml").read_text()
    }
    assert json.loads(kubectl("get service tenure-pods -o json"))["spec"]["clusterIP"] == "None"
    kubectl("scale deployment tenure --replicas=4")
