/* How the host offers interfaces, such as wasi:io/streams, to components.
 *
 * An interface is a table whose signatures are WIT. They are parsed when a component imports them, and checked against
 * its types. So a function can rely on the types of its arguments, and must return a value of its result type.
 *
 *     static struct component_value read(struct host_call *call, const struct component_value *arguments)
 *     {
 *         struct bytes bytes = ... arguments[0].number is the stream, arguments[1].number the length ...;
 *         return host_case(call, TAG_OK, value_of_bytes(bytes));
 *     }
 *     static const struct interface_function functions[] = {
 *         {"[method]input-stream.read", "func(len: u64) -> result<list<u8>, stream-error>", read},
 *     };
 *     const struct host_interface streams = HOST_INTERFACE("wasi:io/streams@0.2.12",
 *         "use wasi:io/error@0.2.12.{error};"
 *         "variant stream-error { last-operation-failed(error), closed }"
 *         "resource input-stream;", functions);
 *
 * All of the host's code here runs managed: it wraps any wait in vm_block and vm_unblock. To trap or exit it calls
 * thread_fail or thread_exit, and what it returns is then ignored. */
#pragma once

#include "base/arena.h"
#include "base/list.h"
#include "base/timers.h"
#include "runtime/component/value.h"

struct host_state;
struct thread;

struct host_call {
    struct thread *thread;
    struct host_state *state; /* As given to vm_instantiate. */
    struct arena *arena;      /* For results. It lasts until they have been lowered. */
    /* Only in an interface's function: */
    const struct component_type *type;
    const void *closure;
    struct bytes import_name; /* Of the instance: the interface's name, or a plain name that implements it. */
    /* For OPERATION_AWAITS_TIME, and for the world's `wait`. By clock_now; INT64_MAX is never. */
    int64_t wake_by;

    /* The runtime's own. */
    struct store *store;
    struct subtask *subtask;
};

struct interface_function {
    const char *name;
    /* "func(a: u32) -> string", or "async func...". A method leaves out `self`, but a constructor has its result. */
    const char *signature;
    /* Strings and lists in the arguments lie in the guest's memory, and are good until it returns. It takes over the
     * `own` handles, streams and futures among them, and gives up those in its result. */
    struct component_value (*body)(struct host_call *call, const struct component_value *arguments);
    const void *closure;
};

struct host_interface {
    const char *name; /* With its version. It serves imports of any compatible one. */
    /* WIT's `use`, `type`, `record`, `variant`, `enum`, `flags` and `resource NAME;`, each after those that it needs.
     * `use` gives the other interface's full name. */
    const char *types;
    const struct interface_function *functions;
    size_t function_count;
};

#define HOST_INTERFACE(name, types, functions)      \
    {                                               \
        name, types, functions, COUNT_OF(functions) \
    }

/* All that components may import. It outlives them. */
struct host_world {
    const struct host_interface *const *interfaces;
    size_t interface_count;
    /* An owned handle to one of the host's resources has been dropped. The host chooses the representations, and itself
     * frees those that are left when its state is released. In an instance that has been restored, a representation
     * may be any number at all, here and in arguments. */
    void (*drop)(struct host_state *state, uint32_t representation);
    /* No task can go on until an operation does. Waits until `wake_by`, or until something may have changed.
     * False, with a fault pending, if the call must stop. */
    bool (*wait)(struct host_call *call);
};

/* Parses every signature, for tests. */
MUST_CHECK bool host_world_check(const struct host_world *world, struct fault *fault);

/* Building results, in the call's arena. Lack of memory leaves a fault pending, so only host_alloc needs a check. */

/* Zeroed, or NULL. */
void *host_alloc(struct host_call *call, size_t size);
struct component_value host_case(struct host_call *call, uint32_t tag, struct component_value payload);
/* A record, tuple or list with a copy of these items. */
struct component_value host_items(struct host_call *call, const struct component_value *items, size_t count);
/* A string or list<u8> with a copy of these bytes. */
struct component_value host_bytes(struct host_call *call, struct bytes bytes);

#define HOST_FIELDS(call, ...) \
    host_items(call, (struct component_value[]){__VA_ARGS__}, COUNT_OF(((struct component_value[]){__VA_ARGS__})))

/* Operations: what the host does in the background of an instance, such as an async function or the pumping of a
 * stream. They are polled whenever the guest waits, yields, polls, or uses a conduit that it shares with the host.
 * Those of which a guest can have thousands rest meanwhile, so that a poll does not pay for them. */

enum operation_state {
    OPERATION_DONE,
    OPERATION_AWAITS_GUEST, /* Only a conduit can let it go on. It rests if it watches its conduits. */
    OPERATION_AWAITS_TIME,  /* It rests until the call's `wake_by`, which it has set. */
    OPERATION_AWAITS_WORLD, /* It is worth calling the world's `wait` for. */
    OPERATION_HOLDS_CALL,   /* The same, and the call does not end meanwhile, even if its last task has. */
};

/* The start of a larger struct. It lasts from one call to the next unless it is done. */
struct host_operation {
    /* Does what it can without waiting. */
    enum operation_state (*advance)(struct host_operation *operation, struct host_call *call);
    /* It is done or cancelled, or the instance is going. Closes its ends of conduits, and frees it. */
    void (*release)(struct host_operation *operation);

    /* The runtime's own. */
    struct link link;
    struct subtask *subtask;
    struct timer timer;
    enum { REST_NONE, REST_UNTIL_STIRRED, REST_UNTIL_TIME } rest;
    bool is_watching;
};

/* Takes the operation over. */
void host_spawn(struct host_call *call, struct host_operation *operation);
/* The same from an async function, whose own result is then ignored: the operation calls host_return before it is done.
 * If the guest cancels the call, the operation is released. */
void host_defer(struct host_call *call, struct host_operation *operation);
/* From `advance`. */
void host_return(struct host_call *call, struct component_value result);
