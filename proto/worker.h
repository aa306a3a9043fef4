/* What the daemon and a worker say to each other over their stream socket.
 *
 * A message is a header and `size` bytes of body, unpadded. Both ends write all that they have once per loop turn.
 * The body of a request is the client's own encoded tenure.v1 message, and the body of a reply is the encoded
 * response, so the daemon encodes nothing. Every request gets exactly one WORKER_REPLY or WORKER_FAILED, cancelled or
 * not, and nothing after that; other messages about a request that has been answered are ignored. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"

enum worker_message_type {
    /* Set-up. The daemon opens with SETTINGS, ENVIRONMENT, a PLUGIN for each, and START, and may send requests straight
     * after. SETTINGS and ENVIRONMENT may come again at any time. A worker that cannot start answers START (request 0)
     * with FAILED and exits. Closing the socket ends a worker at once. */
    WORKER_SETTINGS,    /* The bytes of a struct settings. */
    WORKER_ENVIRONMENT, /* KEY=VALUE entries, each ending in a NUL. */
    WORKER_VARIABLE,    /* Sets one entry, KEY=VALUE, or removes it, KEY. It ends in a NUL. */
    WORKER_PLUGIN,      /* The path of a shared object. */
    WORKER_START,       /* Closes the sandbox. */

    /* Requests. `subject` is the daemon's id of the module concerned, or 0 if there is none. */
    WORKER_LOAD,        /* Name, NUL, digest, NUL, source. Validates it; the reply is empty. */
    WORKER_PREPARE,     /* The same. The reply is a preparation (see module_file.h), or empty if there can be none. */
    WORKER_LOAD_CACHED, /* As LOAD, with that file's descriptor. In place of the source come a struct module_file_sizes
                         * and the body of any WORKER_WARM_UP. */
    WORKER_EXECUTE,     /* ExecuteRequest -> ExecuteResponse */
    WORKER_EXECUTE_STREAM,  /* The same, with further stdin and all output on streams. */
    WORKER_HTTP,            /* An incoming HTTP request: see http_stream.h. */
    WORKER_CREATE_INSTANCE, /* These are the RPCs of the same names. */
    WORKER_LIST_INSTANCES,
    WORKER_DELETE_INSTANCE,
    WORKER_GET_MODULE,
    WORKER_COLLECT,
    WORKER_GET_VM_CONFIG,
    WORKER_DISASSEMBLE,
    WORKER_INSPECT_HEAP,
    WORKER_PROFILE,
    WORKER_UPGRADE_INSTANCE, /* UpgradeInstanceRequest -> CreateInstanceResponse */
    WORKER_IMPORT_INSTANCE,  /* Name, NUL, a file as in instance_file.h -> CreateInstanceResponse */

    /* Notices to the worker. */
    WORKER_DROP,    /* Forgets module `subject`. Earlier requests and instances keep it. */
    WORKER_CACHED,  /* Module `subject` now has a file in the cache. Brings its sizes and its descriptor. */
    WORKER_ABANDON, /* The client left or its deadline passed: stops all but a begun call of a named instance. */
    WORKER_CANCEL,  /* An operator's `call cancel`: stops the request whatever it is. */

    /* From the worker. */
    WORKER_REPLY,
    WORKER_FAILED,      /* `subject` is an enum fault_kind; see worker_failure. */
    WORKER_NEED_MODULE, /* It has evicted module `subject`, and requests wait for it. The answer is a load or DROP. */
    WORKER_WARM_UP,     /* The functions that the first call of module `subject` needed. The daemon does not read it. */
    WORKER_GC_EVENT,    /* A GcEvent, without `sequence`. Sent for every pause, unless the socket is backed up. */
    WORKER_BORROW, /* Asks for `subject` bytes of `memory_budget`. The answer comes through struct worker_shared. */
    WORKER_LOG,    /* A line of text for the tenant's log and the daemon's. */

    /* Both ways, about the stream numbered `stream`: see stream.h. */
    WORKER_STREAM_OPEN,   /* `subject` is the service that is wanted, and the body has its parameters. */
    WORKER_STREAM_DATA,   /* Never empty. */
    WORKER_STREAM_CREDIT, /* `subject` more bytes have been consumed. */
    WORKER_STREAM_END,    /* The sender has sent everything. */
    WORKER_STREAM_RESET,  /* Cuts off both ways. `subject` is an enum fault_kind. */

    WORKER_MESSAGE_TYPE_COUNT
};

struct worker_header {
    uint32_t size;
    uint32_t type;
    uint64_t request; /* Chosen by the daemon, never 0, and not used twice. */
    uint64_t subject;
    union {
        uint64_t stream;
        uint64_t files_size; /* For a load: of the module's files, which follow on a stream. */
    };
};

/* The low bits of `request` are its slot, which differs among the requests that a worker holds. */
#define WORKER_SLOTS ((size_t)1 << 16)
#define WORKER_WARM_UP_LIMIT (32 * KIB)
/* The largest body that a worker sends. */
#define WORKER_REPLY_LIMIT (256 * MIB)

/* The body of WORKER_FAILED: a message of under FAULT_MESSAGE_SIZE bytes, a NUL, and an encoded tenure.v1.Fault. */
struct worker_failure {
    enum fault_kind kind;
    const char *message;
    struct bytes details;
};

static inline bool worker_is_load(enum worker_message_type type)
{
    return type == WORKER_LOAD || type == WORKER_PREPARE || type == WORKER_LOAD_CACHED;
}

static inline bool worker_is_call(enum worker_message_type type)
{
    return type == WORKER_EXECUTE || type == WORKER_EXECUTE_STREAM || type == WORKER_HTTP;
}

static inline bool worker_makes_instance(enum worker_message_type type)
{
    return type == WORKER_CREATE_INSTANCE || type == WORKER_UPGRADE_INSTANCE || type == WORKER_IMPORT_INSTANCE;
}

static inline size_t worker_slot(uint64_t request)
{
    return request % WORKER_SLOTS;
}

/* Appends a message. The header's `size` is taken from `body`. */
void worker_message_append(struct buffer *out, struct worker_header header, struct bytes body);

/* Reads the header at the front of `input`, if all of it is there. */
MUST_CHECK bool worker_header_peek(struct bytes input, struct worker_header *header);

/* Takes the message at the front of `input`, if all of it is there. `body` points into the input. */
MUST_CHECK bool worker_message_take(struct bytes *input, struct worker_header *header, struct bytes *body);

/* False if the message is no well-formed failure. The result points into `body`. */
MUST_CHECK bool worker_failure_parse(const struct worker_header *header, struct bytes body,
                                     struct worker_failure *failure);
