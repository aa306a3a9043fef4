"""An HTTP handler in Python: answers with the mean and the median of the JSON array of numbers that is posted."""

import json
import statistics
from collections.abc import Iterator

from componentize_py_types import Err, Ok
from wit_world.imports import types as http
from wit_world.imports.streams import StreamError_Closed

# The most that one blocking write may take.
CHUNK_SIZE = 4096


def chunks_of(request: http.IncomingRequest) -> Iterator[bytes]:
    with request.consume() as body, body.stream() as stream:
        try:
            while True:
                yield stream.blocking_read(CHUNK_SIZE)
        except Err as error:
            if not isinstance(error.value, StreamError_Closed):
                raise


def respond(out: http.ResponseOutparam, status: int, value: object) -> None:
    content = json.dumps(value).encode()
    response = http.OutgoingResponse(http.Fields.from_list([("content-type", b"application/json")]))
    response.set_status_code(status)
    body = response.body()
    http.ResponseOutparam.set(out, Ok(response))
    with body.write() as stream:
        for start in range(0, len(content), CHUNK_SIZE):
            stream.blocking_write_and_flush(content[start : start + CHUNK_SIZE])
    http.OutgoingBody.finish(body, None)


class IncomingHandler:
    def handle(self, request: http.IncomingRequest, out: http.ResponseOutparam) -> None:
        try:
            numbers = json.loads(b"".join(chunks_of(request)))
            respond(out, 200, {"mean": statistics.mean(numbers), "median": statistics.median(numbers)})
        except (ValueError, TypeError) as error:
            respond(out, 400, {"error": str(error)})
