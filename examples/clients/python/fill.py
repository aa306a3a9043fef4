"""Uploads examples/demo/cache.wat and calls it, with grpcio.

    protoc -I ../../../proto/tenure/v1 --python_out=. vm.proto
    TENURE_ADDR=unix:/run/tenure/tenure.sock python3 fill.py ../../demo/cache.wat 1000

TENURE_TENANT and TENURE_TOKEN work as they do for vmctl. For TLS, use grpc.secure_channel.
"""

import os
import sys
from pathlib import Path
from typing import Any

import grpc
import vm_pb2

TIMEOUT_SECONDS = 30


def call(channel: grpc.Channel, method: str, request: Any, reply_type: Any) -> Any:
    """What a stub from grpcio-tools would do."""
    metadata = []
    if tenant := os.environ.get("TENURE_TENANT"):
        metadata.append(("x-tenant", tenant))
    if token := os.environ.get("TENURE_TOKEN"):
        metadata.append(("authorization", f"Bearer {token}"))
    send = channel.unary_unary(f"/tenure.v1.Vm/{method}", type(request).SerializeToString, reply_type.FromString)
    return send(request, metadata=metadata, timeout=TIMEOUT_SECONDS)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit("Usage: fill.py MODULE COUNT")
    upload = vm_pb2.CompileRequest(name="cache", source=Path(sys.argv[1]).read_bytes())
    fill = vm_pb2.ExecuteRequest(module="cache", function="fill", args=[vm_pb2.Value(i32=int(sys.argv[2]))])
    with grpc.insecure_channel(os.environ.get("TENURE_ADDR", "unix:/run/tenure/tenure.sock")) as channel:
        try:
            call(channel, "Compile", upload, vm_pb2.CompileResponse)
            reply = call(channel, "Execute", fill, vm_pb2.ExecuteResponse)
        except grpc.RpcError as error:
            sys.exit(f"{error.code().name}: {error.details()}")
    print(f"stored {reply.results[0].i32} entries")


if __name__ == "__main__":
    main()
