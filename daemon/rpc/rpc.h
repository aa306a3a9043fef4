/* One remote procedure call and its response. request.h has the other direction.
 *
 * From the moment its method's `handle` is called, an RPC belongs to the handler, which must end it exactly once with
 * rpc_finish, rpc_reply or one of the rpc_fail functions, and not touch it afterwards. Until then it stays valid,
 * even if the client has long gone. */
#pragma once

#include "daemon/io/work_queue.h"
#include "daemon/rpc/connection.h"
#include "daemon/rpc/trailers.h"

struct rpc;

struct method {
    const char *path;
    const ProtobufCMessageDescriptor *request;
    /* Gets the first message, which lasts until it returns unless it keeps or takes it. */
    void (*handle)(struct rpc *rpc, const void *request);
};

/* How the layer above gets its RPCs. */
struct router {
    size_t rpc_size; /* To allocate. The router may keep its own state after the struct rpc; it starts out zeroed. */
    /* Calls rpc_accept or rpc_defer, or refuses the RPC. No message has been read yet. */
    void (*route)(struct rpc *rpc, const struct header_block *headers);
    /* The RPC is about to be freed. It may never have been routed. */
    void (*release)(struct rpc *rpc);
};

/* What a handler may listen for. Each may be NULL. None is called after `abandoned`. */
struct rpc_hooks {
    void (*message)(struct rpc *rpc, const void *request); /* Each one after the first. */
    void (*half_closed)(struct rpc *rpc);                  /* The client has sent its last message, whole. */
    void (*drained)(struct rpc *rpc);                      /* All that was sent has left for the client. */
    void (*draining)(struct rpc *rpc);                     /* The daemon is stopping: end it if it is endless. */
    /* The client left, or has been told of a failure, such as its deadline passing. Sending does nothing now. */
    void (*abandoned)(struct rpc *rpc, enum fault_kind cause);
};

struct rpc {
    /* For the handler to set. */
    const struct rpc_hooks *hooks;
    void *state;
    bool is_paced;     /* Its output is flow-controlled, so a client that pauses costs little. */
    bool is_gathering; /* It holds on to messages until the client half-closes. */
    size_t held;       /* The bytes of messages that it holds, for rpc_buffered_bytes. */

    /* For all to read. */
    const struct method *method;
    struct connection_set *connections;
    struct connection *connection; /* NULL once the stream has closed. */
    struct bytes encoded;          /* The message being handled. */
    bool is_handled, is_abandoned, has_status;

    /* The rest belongs to daemon/rpc/. */
    struct link link;
    int32_t stream_id;
    unsigned references;
    uv_timer_t *deadline;
    uint64_t timeout_ms;

    struct grpc_reader reader;
    const char *limit_setting;
    struct work_queue *queue;
    struct buffer undecoded;
    void *request, *kept_request;
    size_t withheld; /* Bytes received for which the client has been given no new room. */
    bool is_deferred, is_paused, is_decoding, is_half_closed;

    struct buffer out;
    size_t sent; /* Of `out`. */
    struct trailers trailers;
    bool has_responded;

    bool has_progressed, is_expired;
    int64_t stalled_time, expired_time;
};

void rpc_stop_listening(struct rpc *rpc);

/* If memory is short, these abandon the RPC, but call no hook: check `is_abandoned`. */
void rpc_send(struct rpc *rpc, const ProtobufCMessage *message);
void rpc_send_encoded(struct rpc *rpc, struct bytes encoded);
/* One message, whose encoding is in two pieces. */
void rpc_send_joined(struct rpc *rpc, struct bytes front, struct bytes back);

void rpc_finish(struct rpc *rpc);
void rpc_reply(struct rpc *rpc, const ProtobufCMessage *message);
/* With a message that has no field set. */
void rpc_reply_empty(struct rpc *rpc);
void rpc_fail(struct rpc *rpc, const struct fault *fault);
void rpc_failf(struct rpc *rpc, enum fault_kind kind, const char *format, ...) PRINTF_LIKE(3, 4);
/* `details` may be NULL. Its kind is set here, and it is cut to fit a trailer. */
void rpc_fail_with_details(struct rpc *rpc, const struct fault *fault, const Tenure__V1__Fault *details);

/* These fail an RPC from outside: they tell the client why, and the handler, if there is one, that it is abandoned. */
void rpc_refuse(struct rpc *rpc, enum grpc_status status, const char *format, ...) PRINTF_LIKE(3, 4);
void rpc_abort(struct rpc *rpc, const struct fault *fault);
/* For an RPC that has its status: the client gets a moment to read it, and then the stream is reset. */
void rpc_expire(struct rpc *rpc);

/* The memory that its buffers take. */
size_t rpc_buffered_bytes(const struct rpc *rpc);
/* How many RPCs on its connection have no status yet, itself included. */
size_t rpc_count_siblings(const struct rpc *rpc);
const struct peer *rpc_peer(const struct rpc *rpc);

/* Bytes that were sent and have not left yet. */
static inline size_t rpc_backlog(const struct rpc *rpc)
{
    return rpc->out.size - rpc->sent;
}

static inline bool rpc_is_open(const struct rpc *rpc)
{
    return rpc->connection && !rpc->has_status;
}

/* For daemon/rpc/. */
struct rpc *rpc_open(struct connection *connection, int32_t stream_id);
void rpc_release(struct rpc *rpc);
/* Answers a client that does not speak gRPC. */
void rpc_refuse_http(struct rpc *rpc, const char *http_status);
void rpc_on_stream_close(struct rpc *rpc);
/* Resets the stream, and frees its buffers without waiting for the reset to be sent. */
void rpc_reset(struct rpc *rpc, nghttp2_error_code error);
