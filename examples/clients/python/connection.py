"""What the examples share: calls of tenure.v1.Vm with grpcio. First generate the messages:

    protoc -I ../../../proto/tenure/v1 --python_out=. vm.proto

TENURE_ADDR, TENURE_TENANT and TENURE_TOKEN work as they do for vmctl. For TLS, use grpc.secure_channel.
"""

import os
import sys
from collections.abc import Callable
from typing import Any

import grpc
import vm_pb2

TIMEOUT_SECONDS = 30
CHANNEL = grpc.insecure_channel(os.environ.get("TENURE_ADDR", "unix:/run/tenure/tenure.sock"))


def call(name: str, /, **fields: Any) -> Any:
    """What a stub from grpcio-tools would do."""
    metadata = []
    if tenant := os.environ.get("TENURE_TENANT"):
        metadata.append(("x-tenant", tenant))
    if token := os.environ.get("TENURE_TOKEN"):
        metadata.append(("authorization", f"Bearer {token}"))
    method = vm_pb2.DESCRIPTOR.services_by_name["Vm"].methods_by_name[name]
    request, reply = getattr(vm_pb2, method.input_type.name), getattr(vm_pb2, method.output_type.name)
    send = CHANNEL.unary_unary(f"/tenure.v1.Vm/{name}", request.SerializeToString, reply.FromString)
    return send(request(**fields), metadata=metadata, timeout=TIMEOUT_SECONDS)


def run(main: Callable[[], None]) -> None:
    try:
        main()
    except grpc.RpcError as error:
        sys.exit(f"{error.code().name}: {error.details()}")
