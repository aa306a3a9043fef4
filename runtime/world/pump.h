/* Pumps, which move bytes between the capabilities' streams and those of WASI 0.3. */
#pragma once

#include "runtime/component/conduit.h"
#include "runtime/wasi/stream.h"
#include "runtime/world/face.h"

/* A stream that a pump reads or writes may have broken, once the pump is done. */
struct pump_status {
    enum operation_state state;
    bool is_broken;
    struct wasi_stream_cause cause;
};

/* These move what they can. They are done when the source has ended, or either side has gone. */
struct pump_status pump_to_guest(struct host_call *call, struct wasi_stream *from, struct conduit *to);
struct pump_status pump_from_guest(struct host_call *call, struct conduit *from, struct wasi_stream *to);
struct pump_status pump_between(struct host_call *call, struct wasi_stream *from, struct wasi_stream *to);

/* Gives a future its value, which was made by `builder`, from conduit_builder. */
void future_resolve(struct host_call *builder, struct conduit *future, struct component_value value);
/* Opens the conduits of a function that returns a stream and a future, and returns those. Either may be NULL. */
struct component_value pump_open_pair(struct host_call *call, struct conduit **stream, struct conduit **future);

/* What a pump does for a resource. Its outcome goes to a future<result<_, error-code>>. */
struct pump_job {
    struct pump_status (*step)(struct host_call *call, const struct pump_job *job, struct conduit *stream);
    uint32_t handle;                        /* Which it takes over. */
    const char *refusal;                    /* If set, there is no handle, and the pump fails at once with this case. */
    const struct component_type *item_type; /* Of a source's stream. It is filled in. */
};

/* Steps. */
struct pump_status pump_read_resource(struct host_call *call, const struct pump_job *job, struct conduit *stream);
struct pump_status pump_write_resource(struct host_call *call, const struct pump_job *job, struct conduit *stream);

/* For a function that returns a stream and such a future. */
struct component_value pump_start_source(struct host_call *call, struct pump_job job);
/* For one that takes a stream, and returns such a future. */
struct component_value pump_start_sink(struct host_call *call, struct pump_job job, struct component_value stream);
