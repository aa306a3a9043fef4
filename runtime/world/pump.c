#include "runtime/world/pump.h"

#include "runtime/world/filesystem.h"

/* The most that waits in a conduit for the guest, or moves in one step. */
#define PIECE (64 * KIB)

static struct pump_status finished(struct wasi_stream_status status)
{
    return (struct pump_status){OPERATION_DONE, status.state == WASI_STREAM_BROKEN, status.cause};
}

struct pump_status pump_to_guest(struct host_call *call, struct wasi_stream *from, struct conduit *to)
{
    while (!conduit_is_abandoned(to)) {
        struct wasi_stream_status status = from->hooks->check(from);
        if (status.size == 0 && status.state != WASI_STREAM_OPEN)
            return finished(status);
        size_t demand = conduit_demand(to), size = MIN(MIN(demand, PIECE), status.size);
        if (size == 0)
            return (struct pump_status){demand ? OPERATION_AWAITS_WORLD : OPERATION_AWAITS_GUEST};
        struct host_call builder = conduit_builder(call, to);
        uint8_t *data = host_alloc(&builder, size);
        if (!data || !thread_check_interruption(call->thread))
            return (struct pump_status){OPERATION_AWAITS_GUEST};
        conduit_send(call, to, value_of_bytes((struct bytes){data, from->hooks->read(from, data, size)}));
    }
    return (struct pump_status){OPERATION_DONE};
}

static size_t write_some(struct host_call *call, struct wasi_stream *to, struct bytes bytes)
{
    face_block(call);
    size_t written = to->hooks->write(to, bytes);
    face_unblock(call);
    return written;
}

struct pump_status pump_from_guest(struct host_call *call, struct conduit *from, struct wasi_stream *to)
{
    for (struct bytes offer; (offer = conduit_peek(from)).size;) {
        size_t written = write_some(call, to, offer);
        conduit_consume(from, written);
        if (written == offer.size)
            continue;
        struct wasi_stream_status status = to->hooks->check(to);
        if (status.state != WASI_STREAM_OPEN)
            return finished(status);
        if (status.size == 0)
            return (struct pump_status){OPERATION_HOLDS_CALL};
    }
    return (struct pump_status){conduit_has_ended(from) ? OPERATION_DONE : OPERATION_AWAITS_GUEST};
}

struct pump_status pump_between(struct host_call *call, struct wasi_stream *from, struct wasi_stream *to)
{
    for (uint8_t *piece = NULL;;) {
        struct wasi_stream_status input = from->hooks->check(from), output = to->hooks->check(to);
        if (input.size == 0 && input.state != WASI_STREAM_OPEN)
            return finished(input);
        if (output.state != WASI_STREAM_OPEN)
            return finished(output);
        size_t size = MIN(MIN(input.size, output.size), PIECE);
        if (size && !piece)
            piece = host_alloc(call, PIECE);
        if (!size || !piece)
            return (struct pump_status){OPERATION_HOLDS_CALL};
        write_some(call, to, (struct bytes){piece, from->hooks->read(from, piece, size)});
    }
}

void future_resolve(struct host_call *builder, struct conduit *future, struct component_value value)
{
    conduit_send(builder, future, host_items(builder, &value, 1));
}

struct component_value pump_open_pair(struct host_call *call, struct conduit **stream, struct conduit **future)
{
    const struct type_member *members = call->type->element->members;
    *stream = conduit_open(call, members[0].type);
    *future = conduit_open(call, members[1].type);
    if (!*stream || !*future)
        return NO_VALUE;
    return HOST_FIELDS(call, conduit_give(*stream), conduit_give(*future));
}

/* ---- The pumps of resources */

struct pump {
    struct host_operation operation;
    struct wasi *wasi;
    struct pump_job job;
    bool is_sink;
    struct conduit *stream, *outcome;
    const struct component_type *outcome_type;
};

struct pump_status pump_read_resource(struct host_call *call, const struct pump_job *job, struct conduit *stream)
{
    struct wasi_stream *from = wasi_input(face_wasi(call), face_call(call), job->handle);
    return from ? pump_to_guest(call, from, stream) : (struct pump_status){OPERATION_DONE, .is_broken = true};
}

struct pump_status pump_write_resource(struct host_call *call, const struct pump_job *job, struct conduit *stream)
{
    struct wasi_stream *to = wasi_output(face_wasi(call), face_call(call), job->handle);
    return to ? pump_from_guest(call, stream, to) : (struct pump_status){OPERATION_DONE, .is_broken = true};
}

static enum operation_state report(struct host_call *call, const struct pump *pump, const char *error)
{
    struct host_call builder = conduit_builder(call, pump->outcome);
    const struct component_type *codes = payload_type(pump->outcome_type->element, TAG_ERR);
    future_resolve(&builder, pump->outcome,
                   error ? host_case(&builder, TAG_ERR, face_named_case(codes, error)) : VALUE_OK);
    return OPERATION_DONE;
}

static enum operation_state advance(struct host_operation *operation, struct host_call *call)
{
    const struct pump *pump = CONTAINER_OF(operation, struct pump, operation);
    if (pump->job.refusal)
        return report(call, pump, pump->job.refusal);
    struct pump_status status = pump->job.step(call, &pump->job, pump->stream);
    if (status.state != OPERATION_DONE)
        return status.state;
    if (!status.is_broken)
        return report(call, pump, NULL);
    return report(call, pump,
                  status.cause.file ? filesystem_error_name(status.cause.file)
                  : pump->is_sink   ? "pipe"
                                    : "io");
}

static void release(struct host_operation *operation)
{
    struct pump *pump = CONTAINER_OF(operation, struct pump, operation);
    if (pump->is_sink)
        conduit_close_reader(pump->stream);
    else if (pump->stream)
        conduit_close_writer(pump->stream);
    if (pump->outcome)
        conduit_close_writer(pump->outcome);
    if (!pump->job.refusal)
        face_drop(pump->wasi, pump->job.handle);
    budget_free(pump);
}

static struct pump *spawn(struct host_call *call, struct pump_job job, const struct component_type *outcome_type)
{
    struct pump *pump = face_alloc(call, sizeof *pump);
    if (!pump)
        return NULL;
    *pump = (struct pump){{advance, release}, face_wasi(call), job, .outcome_type = outcome_type};
    host_spawn(call, &pump->operation);
    struct resource *resource = resource_table_get(&pump->wasi->resources, job.handle);
    if (resource && job.handle >= WASI_STANDARD_STREAMS)
        resource->is_transient = true;
    return pump;
}

struct component_value pump_start_source(struct host_call *call, struct pump_job job)
{
    const struct type_member *results = call->type->element->members;
    job.item_type = results[0].type->element;
    struct pump *pump = spawn(call, job, results[1].type);
    if (!pump)
        return NO_VALUE;
    struct component_value pair = pump_open_pair(call, &pump->stream, &pump->outcome);
    if (pump->stream && pump->outcome) {
        conduit_watch_as_writer(pump->stream, &pump->operation);
        conduit_watch_as_writer(pump->outcome, &pump->operation);
    }
    return pair;
}

struct component_value pump_start_sink(struct host_call *call, struct pump_job job, struct component_value stream)
{
    struct pump *pump = spawn(call, job, call->type->element);
    if (!pump)
        return NO_VALUE;
    pump->is_sink = true;
    pump->stream = conduit_take(stream);
    pump->outcome = conduit_open(call, pump->outcome_type);
    if (!pump->outcome)
        return NO_VALUE;
    conduit_watch_as_reader(pump->stream, &pump->operation);
    conduit_watch_as_writer(pump->outcome, &pump->operation);
    return conduit_give(pump->outcome);
}
