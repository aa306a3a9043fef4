"""deploy/fleet: three daemons behind a real nginx, and the manifests on a real API server. All is on loopback."""

import json
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from harness import BIN, PROBE, ROOT, Daemon, free_port, make_certificate, wait_until

FLEET = ROOT / "deploy/fleet"
TENANTS = [f"t{number}" for number in range(24)]


@pytest.fixture
def tls(home):
    """A folder with a certificate for the name `tenure`, which is its own authority."""
    folder = home / "tls"
    folder.mkdir()
    make_certificate(folder, "tls")
    shutil.copy(folder / "tls.crt", folder / "ca.crt")
    return folder


class Fleet:
    """Runs the shipped files, with only addresses, paths and tenants changed."""

    def __init__(self, home, tls):
        self.home, self.tls = home, tls
        self.address = f"127.0.0.1:{free_port()}"
        self.daemons = []

    def publish(self, version):
        (self.home / "version.wat").write_text(f'(module (func (export "get") (result i32) (i32.const {version})))')
        for tenant in TENANTS:
            (self.home / f"{tenant}.token").write_text(self.token(tenant, version))

    @staticmethod
    def token(tenant, version):
        return f"{tenant}-{version}-".ljust(64, "x")

    def start_daemon(self):
        folder = self.home / f"node{len(self.daemons)}"
        folder.mkdir()
        (folder / "tls").symlink_to(self.tls)
        keys = yaml.safe_load((FLEET / "tenure.yaml").read_text())
        del keys["listen"], keys["metrics"]
        modules = {"version": "../version.wat", "probe": str(PROBE)}
        keys["tenants"] = {name: {"token_file": f"../{name}.token", "modules": dict(modules)} for name in TENANTS}
        self.daemons.append(Daemon(folder, state_dir=None, **keys).start())

    def start_proxy(self, start_server):
        config = (FLEET / "nginx.conf").read_text().replace("/tmp/", f"{self.home}/")
        config = config.replace("listen 7443", f"listen {self.address}")
        for number, daemon in enumerate(self.daemons):
            config = config.replace(f"tenure-{number}:7070", daemon.tcp_address)
        assert ":7070" not in config and self.address in config
        (self.home / "nginx.conf").write_text(config)
        self.home.chmod(0o755)
        start_server("/usr/sbin/nginx", "-e", "stderr", "-c", self.home / "nginx.conf", "-g", "daemon off;")
        wait_until(lambda: self.vmctl("t0", 1, "module", "list").returncode == 0)

    def vmctl(self, tenant, version, *args, stdin=""):
        command = [BIN / "vmctl", "--addr", self.address, "--ca-file", self.tls / "ca.crt", "-t", tenant, *args]
        environment = {"TENURE_TOKEN": self.token(tenant, version)}
        return subprocess.run(command, input=stdin, env=environment, capture_output=True, text=True, timeout=60)

    def answers(self, version):
        return {self.vmctl(tenant, version, "exec", "version", "get").stdout for tenant in TENANTS}


@pytest.fixture
def fleet(home, tls, start_server):
    fleet = Fleet(home, tls)
    try:
        fleet.publish(1)
        for _ in range(3):
            fleet.start_daemon()
        fleet.start_proxy(start_server)
        yield fleet
    finally:
        for daemon in fleet.daemons:
            daemon.stop()


def served_by(daemon):
    return {tenant.name for tenant in daemon.admin().ListTenants().tenants if tenant.worker_pid}


def test_a_rollout_and_a_lost_daemon(fleet):
    assert fleet.answers(1) == fleet.answers(1) == {"1\n"}
    shares = [served_by(daemon) for daemon in fleet.daemons]
    assert sorted(name for share in shares for name in share) == sorted(TENANTS)
    assert max(map(len, shares)) < len(TENANTS)

    fleet.publish(2)
    for daemon in fleet.daemons:
        daemon.vmctl("reload")
    busiest = max(fleet.daemons, key=lambda daemon: len(served_by(daemon)))
    busiest.stop(signal.SIGKILL)

    assert fleet.answers(2) == {"2\n"}
    shares = [served_by(daemon) for daemon in fleet.daemons if daemon is not busiest]
    assert sorted(name for share in shares for name in share) == sorted(TENANTS)
    for tenant in TENANTS:
        assert "UNAUTHENTICATED" in fleet.vmctl(tenant, 1, "exec", "version", "get").stderr


def test_one_closed_connection_does_not_move_a_tenant(fleet):
    with ThreadPoolExecutor() as pool:
        sleeping = pool.submit(fleet.vmctl, "t1", 1, "exec", "probe", "sleep", "20000")
        (own,) = wait_until(lambda: [daemon for daemon in fleet.daemons if daemon.running_calls("t1")])
        own.restart(signal.SIGKILL)
    assert sleeping.result().returncode != 0
    assert fleet.vmctl("t1", 1, "exec", "version", "get").stdout == "1\n"
    assert [daemon for daemon in fleet.daemons if "t1" in served_by(daemon)] == [own]


def test_streams_faults_and_instances_pass_through_the_proxy(fleet):
    text = "0123456789" * 500000
    assert fleet.vmctl("t1", 1, "exec", "probe", "echo", stdin=text).stdout == text
    overflow = fleet.vmctl("t1", 1, "exec", "probe", "recurse")
    assert overflow.returncode == 134 and "at recurse" in overflow.stderr
    fleet.vmctl("t1", 1, "instance", "create", "kept", "probe")
    assert [fleet.vmctl("t1", 1, "exec", "-i", "kept", "next").stdout for _ in "123"] == ["1\n", "2\n", "3\n"]
    assert "declared" in fleet.vmctl("t1", 1, "compile", PROBE, "--name", "other").stderr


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
    replicas = json.loads(kubectl("get statefulset tenure -o json"))["spec"]["replicas"]
    assert (FLEET / "nginx.conf").read_text().count("server tenure-") == replicas
    for number in range(replicas):
        kubectl(f"get service tenure-{number}")
