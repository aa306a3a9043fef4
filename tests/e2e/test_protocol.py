"""HTTP/2 and gRPC at their edges, spoken by hand where no stock client would."""

import gzip
import random
import struct
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from api import POOL, Service, fails, message_class
from harness import GUESTS, wait_until
from http2 import ACK, ADD, DATA, GOAWAY, PING, RST_STREAM, Connection, frame, framed


@pytest.fixture
def connection(daemon, vm):
    connection = Connection(daemon)
    yield connection
    connection.close()


def test_headers_that_real_clients_send(connection, daemon):
    assert connection.adds(**{":authority": str(daemon.socket)})
    assert connection.adds(**{"grpc-timeout": "99999999H"})
    assert not connection.adds(**{"grpc-timeout": "100000000H"})
    assert connection.adds(**{"content-type": "application/grpc+proto", "grpc-encoding": "identity"})


def test_bad_calls_fail_and_the_connection_goes_on(connection):
    message = ADD.SerializeToString()
    assert not connection.adds(("x-tenant", "default"))
    assert not connection.adds(("x-tenant", "acme"), **{"x-tenant": ""})
    for name, value in [
        ("grpc-timeout", "soon"),
        ("grpc-encoding", "zstd"),
        ("content-type", "text/html"),
        (":path", "/"),
    ]:
        assert not connection.adds(**{name: value})
    for body in (b"", framed(message)[:-1], framed(b"\xff" * 9), framed(message, True), framed(b"\x0a\x02\xc0\x80")):
        assert not connection.call(body)
    for field_zero in (b"\0\1", b"\x80\0\1"):
        assert not connection.call(framed(message + field_zero))
    assert connection.adds()


def test_a_small_message_that_inflates_past_the_limit_is_refused(connection, daemon):
    daemon.admin().UpdateTenant(name="acme", settings={"max_message": "1MiB"})
    overhead = type(ADD)(module="probe", function="next", stdin=bytes(1 << 19)).ByteSize() - (1 << 19)
    for size, is_served in ((1 << 20, True), ((1 << 20) + 1, False), (1 << 23, False)):
        request = type(ADD)(module="probe", function="next", stdin=bytes(size - overhead)).SerializeToString()
        assert bool(connection.call(framed(gzip.compress(request), True), **{"grpc-encoding": "gzip"})) == is_served


def test_thousands_of_resets_do_not_close_the_connection(connection, daemon):
    for _ in range(30):
        body = framed(ADD.SerializeToString())
        cancel = struct.pack(">I", 8)
        batch = [connection.request(body) + frame(RST_STREAM, 0, connection.stream, cancel) for _ in range(100)]
        connection.socket.sendall(b"".join(batch))
        wait_until(lambda: not daemon.tenant("acme").calls)
    assert connection.adds()


def test_a_client_that_falls_behind_in_reading_is_made_to_wait(connection):
    calls = b"".join(connection.request(b"", **{":path": "/"}) for _ in range(100_000))
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(connection.socket.sendall, calls)
        assert not wait([sending], timeout=1).done
        assert any(stream == connection.stream for _, _, stream, _ in connection.frames())
        sending.result()
    wait_until(connection.adds)


def test_a_reset_of_a_stream_that_was_never_opened_is_ignored(connection):
    """grpcio sends one for a call that is cancelled at once. Here it arrives a byte at a time."""
    for byte in frame(RST_STREAM, 0, 1, struct.pack(">I", 8)):
        connection.socket.sendall(bytes([byte]))
        time.sleep(0.002)
    connection.stream = 1
    assert connection.adds()


def test_calls_cancelled_at_once_do_not_disturb_another(vm):
    bystander = vm.call("sleep", 1000, future=True)
    while not bystander.done():
        vm.call("next", future=True).cancel()
    assert bystander.result().results[0].i32 == 1


def test_draining_takes_two_goaways_and_serves_a_call_sent_between_them(connection, daemon):
    assert connection.adds()
    daemon.process.terminate()
    last_streams, served = [], []
    for kind, _, stream, payload in connection.frames():
        if kind == GOAWAY:
            last_streams.append(struct.unpack(">I", payload[:4])[0])
        if kind == PING:
            connection.socket.sendall(
                connection.request(framed(ADD.SerializeToString())) + frame(PING, ACK, 0, payload)
            )
        if kind == DATA:
            served.append(stream)
    assert (last_streams, served) == ([2**31 - 1, 3], [3])
    assert daemon.process.wait(10) == 0


def test_damaged_requests_leave_the_daemon_serving(daemon, vm):
    generator = random.Random(3)
    for _ in range(300):
        connection = Connection(daemon)
        data = bytearray(connection.request(framed(ADD.SerializeToString())) * 2)
        for _ in range(generator.randrange(1, 4)):
            data[generator.randrange(len(data))] = generator.randrange(256)
        with connection.socket, connection.input:
            connection.socket.sendall(data)
    assert vm.number("add", 1, 2) == 3
    wait_until(lambda: daemon.metric("tenure_daemon_connections") == 1)


def test_a_deep_backtrace_fits_the_trailers(vm):
    name = "f" * 900
    vm.Compile(name="deep", source=f'(module (func ${name} (export "f") (call ${name}) (call ${name})))'.encode())
    with fails("ABORTED") as failure:
        vm.call("f", module="deep")
    assert failure.fault.kind == "stack_overflow" and failure.fault.backtrace


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection(daemon, version):
    request, response = (message_class(f"grpc.reflection.v1.ServerReflection{end}") for end in ("Request", "Response"))
    path = f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"
    ask = daemon.channel.stream_stream(path, request.SerializeToString, response.FromString)
    questions = [{"list_services": ""}, {"file_containing_symbol": "tenure.v1.Vm.Execute"}, {"file_by_filename": "x"}]
    services, file, missing = ask(request(**question) for question in questions)
    assert "tenure.v1.Vm" in [service.name for service in services.list_services_response.service]
    assert file.file_descriptor_response.file_descriptor_proto == [
        POOL.FindFileByName("tenure/v1/vm.proto").serialized_pb
    ]
    assert missing.error_response.error_code == 5


def test_health_knows_the_services(daemon):
    health = Service(daemon.channel, "grpc.health.v1.Health")
    assert health.Check(service="tenure.v1.Vm").status == 1
    with fails("NOT_FOUND"):
        health.Check(service="other")


def test_data_in_flight_for_refused_calls_does_not_close_the_connection(connection):
    """From 1.67, nghttp2 counts each such frame as a glitch, and by default allows a burst of 1,000."""
    connection.open_window()
    for _ in range(30):
        connection.socket.sendall(connection.request(b"", flags=0, **{":path": "/"}))
        assert any(kind == RST_STREAM for kind, _, _, _ in connection.frames())
        connection.socket.sendall(frame(DATA, 0, connection.stream, b"late") * 500)
    assert connection.adds()


@pytest.mark.parametrize("size", [1, 4000, 6000, 1 << 20])
def test_a_stock_client_gets_the_stdout_of_a_call_that_exits(vm, size):
    vm.Compile(name="writer", source=(GUESTS / "writer.wat").read_bytes())
    with fails("ABORTED") as failure:
        vm.call("fail", size, module="writer")
    fault = failure.fault
    assert (fault.exit_code, len(fault.stdout) + fault.stdout_omitted) == (3, size)
    assert len(fault.stdout) >= min(size, 4000)
    assert ("ExecuteStream" in failure.error.details()) == (fault.stdout_omitted > 0)
