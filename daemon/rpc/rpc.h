/* One remote procedure call, as its handler sees it.
 *
 * From the moment its method's `handle` is called, an RPC belongs to the handler, which must end it exactly once with
 * rpc_finish, rpc_reply or one of the rpc_fail functions, and not touch it afterwards. Until then it stays valid,
 * even if the client has long gone. */
#pragma once

#include "daemon/base/digest.h"
#include "daemon/io/lane.h"
#include "proto/grpc.h"
#include "proto/tenure/v1/vm.pb-c.h"

#include <uv.h>

struct rpc;

/* Who may call a method. */
enum access { ACCESS_ANYONE, ACCESS_KNOWN, ACCESS_CALLS, ACCESS_TENANT, ACCESS_OPERATOR };

enum method_flags {
    METHOD_UPLOAD = 1 << 0,  /* Its messages may be as large as a module. */
    METHOD_CHANGES = 1 << 1, /* It would make the nodes of a fleet differ. */
    METHOD_REPORTS = 1 << 2, /* It only reads what the daemon holds, so operators may call it on a stopped tenant. */
    METHOD_AUDITED = 1 << 3, /* It is an administrative act, so that refusing it is logged too. */
};

struct method {
    const char *path;
    const ProtobufCMessageDescriptor *request;
    /* Gets the first message, which lasts until it returns unless it keeps or takes it. */
    void (*handle)(struct rpc *rpc, const void *request);
    enum access access;
    unsigned flags;
};

/* What a handler may listen for. Each may be NULL. None is called after `abandoned`. */
struct rpc_hooks {
    void (*message)(struct rpc *rpc, const void *request); /* Each one after the first. */
    void (*half_closed)(struct rpc *rpc);                  /* There will be no more messages. */
    void (*drained)(struct rpc *rpc);                      /* All that was sent has left for the client. */
    void (*draining)(struct rpc *rpc);                     /* The daemon is stopping: end it if it is endless. */
    /* The client left, or has been told of a failure, such as its deadline passing. Sending does nothing now. */
    void (*abandoned)(struct rpc *rpc, enum fault_kind cause);
};

struct rpc {
    /* Filled in by the server's `route`. */
    const struct method *method;
    struct daemon *daemon;
    struct tenant *tenant;
    char token_hash[DIGEST_SIZE]; /* Empty without a token. */

    /* For the handler. */
    const struct rpc_hooks *hooks;
    void *state;
    struct bytes encoded; /* The message being handled. */
    bool is_abandoned;

    /* The rest belongs to daemon/rpc/. */
    struct server *server;
    struct connection *connection; /* NULL once the stream has closed. */
    struct link link;
    int32_t stream_id;
    struct grpc_reader reader;
    struct lane *lane; /* For slow decoding. May be NULL. */
    struct buffer undecoded;
    void *request, *kept_request;
    struct buffer out;
    size_t sent, withheld;
    enum grpc_status status;
    struct buffer status_message, status_details;
    uv_timer_t *deadline;
    unsigned holds;
    bool is_handled, has_responded, has_status, is_paused, is_decoding, is_half_closed;
};

/* Makes the message being handled last as long as the RPC. For one message only. */
void rpc_keep_request(struct rpc *rpc);
/* The message being handled, for message_free. */
void *rpc_take_request(struct rpc *rpc);
/* The buffer that `encoded` lies in, which is charged to the RPC's budget, if copying it would hold up the loop. For a
 * smaller message the buffer is empty. */
struct buffer rpc_take_large_encoding(struct rpc *rpc);
void rpc_stop_listening(struct rpc *rpc);
/* While paused, the client is given no more room to send. What it had room for still arrives. */
void rpc_pause(struct rpc *rpc, bool paused);

/* If memory is short, these abandon the RPC, but call no hook: check `is_abandoned`. */
void rpc_send(struct rpc *rpc, const ProtobufCMessage *message);
void rpc_send_encoded(struct rpc *rpc, struct bytes encoded);
/* Bytes that were sent and have not left yet. */
size_t rpc_backlog(const struct rpc *rpc);

void rpc_finish(struct rpc *rpc);
void rpc_reply(struct rpc *rpc, const ProtobufCMessage *message);
/* With a message that has no field set. */
void rpc_reply_empty(struct rpc *rpc);
void rpc_fail(struct rpc *rpc, const struct fault *fault);
void rpc_failf(struct rpc *rpc, enum fault_kind kind, const char *format, ...) PRINTF_LIKE(3, 4);
/* `details` may be NULL. Its kind is set here, and it is cut to fit a trailer. */
void rpc_fail_with_details(struct rpc *rpc, const struct fault *fault, const Tenure__V1__Fault *details);

/* Tells the client of a failure and the handler, if there is one yet, that it is abandoned. For all but handlers. */
void rpc_refuse(struct rpc *rpc, enum grpc_status status, const char *format, ...) PRINTF_LIKE(3, 4);
void rpc_abort(struct rpc *rpc, const struct fault *fault);

/* The fault for when the budget of a tenant's RPCs is used up. Returns false. */
bool rpc_fail_traffic(struct fault *fault);
