"""Tenure's services through stock grpcio, with messages made from the project's .proto files."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

ROOT = Path(__file__).resolve().parents[2]
PROTO_FILES = [
    "tenure/v1/vm.proto",
    "tenure/v1/admin.proto",
    "grpc/health/v1/health.proto",
    "grpc/reflection/v1/reflection.proto",
    "google/rpc/status.proto",
]
DEFAULT_DEADLINE = 60


def _load_pool():
    with tempfile.NamedTemporaryFile() as out:
        subprocess.run(["protoc", f"-I{ROOT}/proto", f"--descriptor_set_out={out.name}", *PROTO_FILES], check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(out.read()).file
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)
    return pool


POOL = _load_pool()
_FACTORY = message_factory.MessageFactory(POOL)


def message_class(name):
    return _FACTORY.GetPrototype(POOL.FindMessageTypeByName(name))


class Service:
    """`service.Method(field=value)`. A method that takes a stream is given an iterable of such dicts instead.

    The keywords `deadline` and `compression` go to grpcio, and `future=True` returns at once.
    """

    def __init__(self, channel, name, tenant=None, token=None):
        self.channel = channel
        self.descriptor = POOL.FindServiceByName(name)
        self.metadata = [("x-tenant", tenant)] if tenant else []
        self.metadata += [("authorization", f"Bearer {token}")] if token else []
        self._stubs = {}

    def __getattr__(self, name):
        if name not in self._stubs:
            self._stubs[name] = self._make_stub(name)
        return self._stubs[name]

    def method(self, name):
        proto = descriptor_pb2.ServiceDescriptorProto()
        self.descriptor.CopyToProto(proto)
        return next(method for method in proto.method if method.name == name)

    def _make_stub(self, name):
        method = self.method(name)
        request, response = message_class(method.input_type[1:]), message_class(method.output_type[1:])
        shape = "_".join("stream" if flag else "unary" for flag in (method.client_streaming, method.server_streaming))
        path = f"/{self.descriptor.full_name}/{name}"
        stub = getattr(self.channel, shape)(path, request.SerializeToString, response.FromString)

        def call(messages=None, *, deadline=DEFAULT_DEADLINE, compression=None, future=False, **fields):
            argument = (request(**each) for each in messages) if method.client_streaming else request(**fields)
            start = stub.future if future else stub
            return start(argument, timeout=deadline, metadata=self.metadata, compression=compression)

        return call


class Vm(Service):
    def __init__(self, channel, tenant=None, token=None):
        super().__init__(channel, "tenure.v1.Vm", tenant, token)

    def call(self, function, *numbers, **fields):
        """Execute with i32 arguments, by default on a fresh instance of the module `probe`."""
        if "instance" not in fields:
            fields.setdefault("module", "probe")
        return self.Execute(function=function, args=[{"i32": number} for number in numbers], **fields)

    def number(self, function, *numbers, **fields):
        return self.call(function, *numbers, **fields).results[0].i32


def fault_of(error):
    """The tenure.v1.Fault in a failed call's status details."""
    status = message_class("google.rpc.Status").FromString(dict(error.trailing_metadata())["grpc-status-details-bin"])
    assert (status.code, status.message) == (error.code().value[0], error.details())
    return message_class("tenure.v1.Fault").FromString(status.details[0].value)


class Failure:
    error = None

    @property
    def fault(self):
        return fault_of(self.error)


@contextlib.contextmanager
def fails(status, *fragments):
    """The body must raise this status, with each fragment in its message."""
    failure = Failure()
    try:
        yield failure
    except grpc.RpcError as error:
        failure.error = error
    assert failure.error is not None, f"expected {status}, but the call succeeded"
    assert failure.error.code().name == status, f"{failure.error.code().name}: {failure.error.details()}"
    for fragment in fragments:
        assert fragment in failure.error.details()
