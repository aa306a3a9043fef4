"""Stock gRPC clients over the Unix socket and over TLS."""

import os
import shutil
import subprocess
from pathlib import Path

import grpc
import pytest
from api import ROOT, Service, fails
from harness import CHANNEL_OPTIONS, GRPCURL, make_certificate, wait_until

TRANSPORTS = pytest.mark.parametrize("transport", ["unix", "tls"])
DEBIAN_GO_SOURCES = Path("/usr/share/gocode")
GO_PROTOBUF = DEBIAN_GO_SOURCES / "src/google.golang.org/protobuf"


def tls_channel(daemon, authority="server", client=None):
    def read(name):
        return (daemon.home / name).read_bytes()

    identity = [read(f"{client}.key"), read(f"{client}.crt")] if client else []
    credentials = grpc.ssl_channel_credentials(read(f"{authority}.crt"), *identity)
    return grpc.secure_channel(daemon.tcp_address, credentials, CHANNEL_OPTIONS)


def is_healthy(channel):
    try:
        return Service(channel, "grpc.health.v1.Health").Check().status == 1
    except grpc.RpcError:
        return False


@pytest.fixture
def secure(home, start_daemon):
    make_certificate(home, "server")
    daemon = start_daemon(tls={"cert_file": "server.crt", "key_file": "server.key"})
    daemon.add_tenant("acme", timeout="none")
    daemon.token = daemon.admin().CreateToken(tenant="acme").secret
    return daemon


@TRANSPORTS
def test_grpcio(secure, transport):
    vm = secure.vm(token=secure.token, channel=tls_channel(secure) if transport == "tls" else None)
    text = b"compressible " * 100_000
    assert vm.call("echo", stdin=text, compression=grpc.Compression.Gzip).stdout == text
    requests = [{"module": "probe", "function": "echo"}, {"stdin": text}, {"stdin": text}]
    assert b"".join(each.stdout for each in vm.ExecuteStream(requests, compression=grpc.Compression.Gzip)) == text * 2
    with fails("DEADLINE_EXCEEDED"):
        vm.call("spin", deadline=0.2)
    wait_until(lambda: not secure.running_calls())
    spinning = vm.call("spin", future=True, deadline=None)
    wait_until(secure.running_calls)
    spinning.cancel()
    wait_until(lambda: not secure.running_calls())


@pytest.fixture(scope="module")
def go_client(tmp_path_factory):
    if not (shutil.which("go") and shutil.which("protoc-gen-go-grpc") and GO_PROTOBUF.exists()):
        pytest.skip("Go and Debian's grpc-go are not installed")
    gopath = tmp_path_factory.mktemp("go")
    (gopath / "src").mkdir()
    outputs = [f"--go_out={gopath}/src", f"--go-grpc_out={gopath}/src"]
    subprocess.run(["protoc", f"-I{ROOT}/proto", *outputs, "tenure/v1/vm.proto"], check=True)
    environment = os.environ | {"GO111MODULE": "off", "GOPATH": f"{gopath}:{DEBIAN_GO_SOURCES}", "CGO_ENABLED": "0"}
    source = Path(__file__).parent / "goclient/main.go"
    subprocess.run(["go", "build", "-trimpath", "-o", gopath / "client", source], env=environment, check=True)
    return gopath / "client"


@TRANSPORTS
def test_grpc_go(secure, go_client, transport):
    target = [secure.tcp_address, secure.home / "server.crt"] if transport == "tls" else [secure.address]
    done = subprocess.run([go_client, secure.token, *target], capture_output=True, text=True, timeout=60)
    assert done.stdout.splitlines() == [
        "add: 5",
        "gzip: true",
        "stream: one two",
        "trap: Aborted trap",
        "deadline: DeadlineExceeded",
        "cancel: Canceled",
    ], done.stderr
    wait_until(lambda: not secure.running_calls())


@TRANSPORTS
@pytest.mark.skipif(not GRPCURL, reason="grpcurl is not installed")
def test_grpcurl(secure, transport):
    def grpcurl(*flags, then):
        tls = ["-cacert", secure.home / "server.crt", secure.tcp_address]
        target = tls if transport == "tls" else ["-plaintext", f"unix://{secure.socket}"]
        command = [GRPCURL, "-H", f"authorization: Bearer {secure.token}", *flags, *target, then]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        return done.stdout + done.stderr

    assert {"tenure.v1.Vm", "tenure.v1.Admin", "grpc.health.v1.Health"} <= set(grpcurl(then="list").split())
    add = '{"module": "probe", "function": "add", "args": [{"i32": 2}, {"i32": 3}]}'
    assert '"i32": 5' in grpcurl("-d", add, then="tenure.v1.Vm/Execute")
    echo = '{"module": "probe", "function": "echo"} {"stdin": "aGk="}'
    assert '"stdout": "aGk="' in grpcurl("-d", echo, then="tenure.v1.Vm/ExecuteStream")
    assert '"kind": "trap"' in grpcurl("-d", '{"module": "probe", "function": "trap"}', then="tenure.v1.Vm/Execute")
    spin = '{"module": "probe", "function": "spin"}'
    assert "DeadlineExceeded" in grpcurl("-max-time", "2", "-d", spin, then="tenure.v1.Vm/Execute")
    wait_until(lambda: not secure.running_calls())


def test_a_tls_listener_refuses_plain_text(secure):
    assert not is_healthy(secure.tcp_channel())


def test_certificates_are_reloaded_and_open_connections_go_on(secure, home):
    earlier = tls_channel(secure)
    assert is_healthy(earlier)
    make_certificate(home, "renewed")
    with fails("INVALID_ARGUMENT", "tls.key_file"):
        secure.reload(tls={"cert_file": "renewed.crt", "key_file": "server.key"})
    assert is_healthy(tls_channel(secure))
    secure.reload(tls={"cert_file": "renewed.crt", "key_file": "renewed.key"})
    assert is_healthy(tls_channel(secure, "renewed")) and is_healthy(earlier)
    assert not is_healthy(tls_channel(secure))


def test_client_certificates_may_be_required_and_replace_no_token(secure, home):
    for name in ("friend", "stranger"):
        make_certificate(home, name)
    secure.reload(tls=secure.keys["tls"] | {"client_ca_file": "friend.crt"})
    assert not is_healthy(tls_channel(secure)) and not is_healthy(tls_channel(secure, client="stranger"))
    channel = tls_channel(secure, client="friend")
    assert secure.vm(token=secure.token, channel=channel).number("next") == 1
    with fails("UNAUTHENTICATED"):
        secure.vm("acme", channel=channel).call("next")
