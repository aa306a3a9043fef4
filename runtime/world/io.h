/* The resources of wasi:io that other interfaces make and read. Any resource with an input or an output is a stream.
 */
#pragma once

#include "runtime/wasi/stream.h"
#include "runtime/world/face.h"

/* The most that one read returns. */
#define LARGEST_READ MIB

/* `subscribe`, for a resource that is ready when its input is, or its output. */
struct component_value io_subscribe_input(struct host_call *call, const struct component_value *arguments);
struct component_value io_subscribe_output(struct host_call *call, const struct component_value *arguments);
/* A pollable that is ready from that time on, by the monotonic clock. */
struct component_value io_subscribe_time(struct host_call *call, uint64_t time);

/* Why the stream broke that gave this `error`. */
struct wasi_stream_cause io_error_cause(struct host_call *call, struct component_value error);
