/* Reads and decodes requests, off the loop if they are large. */
#include "daemon/rpc/request.h"

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/base/traffic.h"
#include "proto/message.h"

/* A message is gathered and decoded off the loop once it has passed this size, and always if it may be compressed. */
#define LARGEST_ON_LOOP MIB

/* ---- Headers */

static void on_deadline(uv_timer_t *timer)
{
    struct fault fault;
    fault_set(&fault, FAULT_DEADLINE, "the call's grpc-timeout passed");
    rpc_expire(timer->data);
    rpc_abort(timer->data, &fault);
}

static bool start_deadline(struct rpc *rpc, const char *timeout, struct fault *fault)
{
    int64_t ns;
    if (!grpc_timeout_parse(bytes_of_string(timeout), &ns))
        return fault_set(fault, FAULT_ARGUMENT, "grpc-timeout is \"%s\", and not up to 8 digits and a unit", timeout);
    if (ns == 0)
        return fault_set(fault, FAULT_DEADLINE, "the call's grpc-timeout had passed when it arrived");
    rpc->deadline = memory_new(sizeof *rpc->deadline, fault);
    if (!rpc->deadline)
        return false;
    uv_timer_init(&rpc->connections->loop->uv, rpc->deadline);
    rpc->deadline->data = rpc;
    rpc->timeout_ms = (ns + NS_PER_MS - 1) / NS_PER_MS;
    uv_timer_start(rpc->deadline, on_deadline, rpc->timeout_ms, 0);
    return true;
}

static bool is_grpc(const char *content_type)
{
    static const char grpc[] = "application/grpc";
    if (strncmp(content_type, grpc, sizeof grpc - 1) != 0)
        return false;
    const char *rest = content_type + sizeof grpc - 1;
    return !*rest || *rest == ';' || strncmp(rest, "+proto", strlen("+proto")) == 0;
}

void rpc_on_headers(struct rpc *rpc, const struct header_block *headers)
{
    const char *encoding = headers->values[HEADER_ENCODING], *timeout = headers->values[HEADER_TIMEOUT];
    struct fault fault;
    rpc->reader.gzip = strcmp(encoding, "gzip") == 0;
    if (strcmp(headers->values[HEADER_METHOD], "POST") != 0)
        rpc_refuse_http(rpc, "405");
    else if (!is_grpc(headers->values[HEADER_CONTENT_TYPE]))
        rpc_refuse_http(rpc, "415");
    else if (headers->bad_header)
        rpc_refuse(rpc, GRPC_INVALID_ARGUMENT, "the header %s is repeated, too long or not text", headers->bad_header);
    else if (*encoding && !rpc->reader.gzip && strcmp(encoding, "identity") != 0)
        rpc_refuse(rpc, GRPC_UNIMPLEMENTED, "grpc-encoding is \"%s\", but only gzip is understood", encoding);
    else if (*timeout && !start_deadline(rpc, timeout, &fault))
        rpc_abort(rpc, &fault);
    else
        rpc->connections->router->route(rpc, headers);
}

void rpc_accept(struct rpc *rpc, const struct method *method, const struct rpc_limits *limits)
{
    rpc->method = method;
    rpc->reader.limit = limits->max_message;
    rpc->limit_setting = limits->setting;
    rpc->reader.partial.budget = rpc->reader.inflated.budget = rpc->undecoded.budget = rpc->out.budget = limits->budget;
    rpc->queue = limits->queue;
}

void rpc_allow_messages(struct rpc *rpc, size_t size)
{
    rpc->reader.limit = MAX(rpc->reader.limit, size);
}

/* ---- Messages */

/* One step of reading. It touches nothing of the RPC's but its reader, so it may run off the loop. */
struct read_step {
    struct bytes input, encoded;
    enum grpc_read result;
    void *message;
};

struct decoding {
    struct work work;
    struct rpc *rpc;
    struct buffer input;
    struct read_step step;
};

static void take_step(struct rpc *rpc, struct read_step *step, struct fault *fault)
{
    step->result = grpc_reader_next(&rpc->reader, &step->input, &step->encoded, fault);
    step->message = NULL;
    if (step->result == GRPC_READ_MESSAGE)
        step->message = message_decode(rpc->method->request, step->encoded, fault);
}

void *rpc_take_request(struct rpc *rpc)
{
    void *request = rpc->request;
    rpc->request = NULL;
    return request;
}

void rpc_keep_request(struct rpc *rpc)
{
    assert(!rpc->kept_request);
    rpc->kept_request = rpc_take_request(rpc);
}

void rpc_handle_kept(struct rpc *rpc, void (*handle)(struct rpc *rpc, const void *request))
{
    rpc->request = rpc->kept_request;
    rpc->kept_request = NULL;
    rpc->references++;
    handle(rpc, rpc->request);
    message_free(rpc_take_request(rpc));
    rpc_release(rpc);
}

struct buffer rpc_take_large_encoding(struct rpc *rpc)
{
    struct buffer *home = rpc->reader.inflated.data ? &rpc->reader.inflated : &rpc->reader.partial, taken = *home;
    if (rpc->encoded.size <= LARGEST_ON_LOOP)
        return (struct buffer){0};
    *home = (struct buffer){.budget = taken.budget};
    return taken;
}

static void deliver(struct rpc *rpc)
{
    if (!rpc->is_handled) {
        rpc->is_handled = true;
        rpc->references++;
        rpc->method->handle(rpc, rpc->request);
    } else if (rpc->hooks->message) {
        rpc->hooks->message(rpc, rpc->request);
    } else {
        struct fault fault;
        fault_set(&fault, FAULT_ARGUMENT, "%s takes one message", rpc->method->path);
        rpc_abort(rpc, &fault);
    }
}

static void explain_read_failure(const struct rpc *rpc, struct fault *fault)
{
    if (fault->kind == FAULT_OUT_OF_MEMORY)
        traffic_fail(fault);
    else if (fault->kind == FAULT_LIMIT && rpc->limit_setting)
        fault_prefix(fault, "`%s`: ", rpc->limit_setting);
}

/* Returns whether there may be another message in the step's input. */
static bool act_on_step(struct rpc *rpc, const struct read_step *step, struct fault *fault)
{
    rpc->request = step->message;
    rpc->encoded = step->encoded;
    if (step->result == GRPC_READ_FAILED)
        explain_read_failure(rpc, fault);
    if (rpc_is_open(rpc) && step->message)
        deliver(rpc);
    else if (rpc_is_open(rpc) && step->result != GRPC_READ_MORE)
        rpc_abort(rpc, fault);
    message_free(rpc_take_request(rpc));
    if (step->result == GRPC_READ_MESSAGE)
        grpc_reader_free(&rpc->reader);
    return step->input.size && rpc_is_open(rpc);
}

static void end_request(struct rpc *rpc)
{
    if (grpc_reader_is_inside_message(&rpc->reader))
        rpc_refuse(rpc, GRPC_INTERNAL, "the request ends inside a message");
    else if (!rpc->is_handled)
        rpc_refuse(rpc, GRPC_INVALID_ARGUMENT, "the request has no message");
    else if (rpc->hooks->half_closed)
        rpc->hooks->half_closed(rpc);
}

/* For when all that has arrived has been decoded. */
static void after_reading(struct rpc *rpc)
{
    if (rpc->is_half_closed && rpc_is_open(rpc))
        end_request(rpc);
    if (!rpc_is_open(rpc))
        grpc_reader_free(&rpc->reader);
    rpc_pause(rpc, rpc->is_paused);
}

static bool decode(struct work *work)
{
    struct decoding *decoding = CONTAINER_OF(work, struct decoding, work);
    take_step(decoding->rpc, &decoding->step, &work->fault);
    return true;
}

static void on_decoded(struct work *work, bool succeeded);

static const struct work_steps decoding_steps = {.run = decode, .finish = on_decoded};

static void decode_backlog(struct decoding *decoding)
{
    struct rpc *rpc = decoding->rpc;
    buffer_free(&decoding->input);
    decoding->input = rpc->undecoded;
    decoding->step.input = buffer_bytes(&decoding->input);
    rpc->undecoded = (struct buffer){.budget = decoding->input.budget};
    work_queue_submit(rpc->queue, &decoding->work, &decoding_steps);
}

static void on_decoded(struct work *work, bool succeeded)
{
    (void)succeeded;
    struct decoding *decoding = CONTAINER_OF(work, struct decoding, work);
    struct rpc *rpc = decoding->rpc;
    if (act_on_step(rpc, &decoding->step, &work->fault)) {
        work_queue_submit(rpc->queue, work, &decoding_steps);
    } else if (rpc->undecoded.size && rpc_is_open(rpc)) {
        decode_backlog(decoding);
    } else {
        buffer_free(&decoding->input);
        free(decoding);
        rpc->is_decoding = false;
        after_reading(rpc);
        rpc_release(rpc);
    }
}

/* The client gets no more room until the queue has caught up, so the backlog is at most a stream's window. */
static void read_off_loop(struct rpc *rpc, struct bytes data)
{
    struct fault fault;
    buffer_append(&rpc->undecoded, data.data, data.size);
    if (rpc->is_decoding && !rpc->undecoded.failed)
        return;
    struct decoding *decoding = rpc->undecoded.failed ? NULL : calloc(1, sizeof *decoding);
    if (!decoding) {
        traffic_fail(&fault);
        rpc_abort(rpc, &fault);
        return;
    }
    decoding->rpc = rpc;
    rpc->is_decoding = true;
    rpc->references++;
    decode_backlog(decoding);
}

static void read_on_loop(struct rpc *rpc, struct bytes data)
{
    struct fault fault;
    struct read_step step = {.input = data};
    do
        take_step(rpc, &step, &fault);
    while (act_on_step(rpc, &step, &fault));
    after_reading(rpc);
}

void rpc_on_data(struct rpc *rpc, struct bytes data)
{
    if (rpc->is_deferred)
        buffer_append(&rpc->undecoded, data.data, data.size);
    if (!rpc->method || !rpc_is_open(rpc))
        return;
    rpc->withheld += data.size;
    rpc->has_progressed = true;
    if (rpc->is_decoding || (rpc->queue && (rpc->reader.gzip || rpc->reader.partial.size > LARGEST_ON_LOOP)))
        read_off_loop(rpc, data);
    else
        read_on_loop(rpc, data);
}

void rpc_on_half_close(struct rpc *rpc)
{
    rpc->is_half_closed = true;
    if (!rpc->is_decoding && !rpc->is_deferred)
        after_reading(rpc);
}

void rpc_defer(struct rpc *rpc, struct budget *budget)
{
    rpc->is_deferred = true;
    rpc->undecoded.budget = budget;
    rpc->references++;
}

void rpc_route_again(struct rpc *rpc, const struct header_block *headers)
{
    struct buffer early = rpc->undecoded;
    bool was_half_closed = rpc->is_half_closed;
    rpc->undecoded = (struct buffer){0};
    rpc->is_deferred = rpc->is_half_closed = false;
    if (early.failed) {
        struct fault fault;
        fault_set(&fault, FAULT_UNAVAILABLE, "too many requests are waiting to be admitted");
        rpc_abort(rpc, &fault);
    }
    if (rpc_is_open(rpc))
        rpc->connections->router->route(rpc, headers);
    if (early.size)
        rpc_on_data(rpc, buffer_bytes(&early));
    if (was_half_closed)
        rpc_on_half_close(rpc);
    buffer_free(&early);
    rpc_release(rpc);
}

void rpc_pause(struct rpc *rpc, bool paused)
{
    rpc->is_paused = paused;
    if (paused || rpc->is_decoding || !rpc->withheld || rpc->is_half_closed || !rpc_is_open(rpc))
        return;
    nghttp2_session_consume_stream(rpc->connection->session, rpc->stream_id, rpc->withheld);
    rpc->withheld = 0;
    transport_flush_soon(&rpc->connection->transport);
}

bool rpc_is_receiving(const struct rpc *rpc)
{
    if (!rpc_is_open(rpc) || rpc->is_half_closed || rpc->is_paused || rpc->is_decoding)
        return false;
    return rpc->is_gathering || grpc_reader_is_inside_message(&rpc->reader);
}
