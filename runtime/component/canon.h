/* The forms of `canon`, and what they are given. */
#pragma once

#include "runtime/component/type.h"

/* What follows a form's opcode, in this order, and what else is special about it. */
enum canon_traits {
    TAKES_RESOURCE = 1 << 0,
    TAKES_STREAM = 1 << 1,
    TAKES_FUTURE = 1 << 2,
    TAKES_RESULT = 1 << 3,
    TAKES_SLOT = 1 << 4,
    TAKES_TABLE = 1 << 5,
    TAKES_ASYNC = 1 << 6,
    TAKES_CANCELLABLE = 1 << 7,
    TAKES_MEMORY = 1 << 8,
    TAKES_OPTIONS = 1 << 9,

    SEES_REPRESENTATION = 1 << 10, /* Only for a resource that the component itself defines. */
    STAYS_INSIDE = 1 << 11,        /* It may be called from realloc and post-return. */
    IS_READER = 1 << 12,           /* It takes the readable end. */
    NEEDS_THREADS = 1 << 13,
    NEEDS_SHARED_THREADS = 1 << 14,
    NEEDS_ERROR_CONTEXT = 1 << 15,
    IS_FOR_ADAPTERS = 1 << 16, /* It is our own, and no component can define it. */
};

/* Columns: name, opcode, name in text, core signature (as in exec/host_function.h) if it is fixed, traits. */
#define CANON_FORMS(X)                                                                                            \
    X(LIFT, 0x00, "lift", NULL, 0)                                                                                \
    X(LOWER, 0x01, "lower", NULL, 0)                                                                              \
    X(RESOURCE_NEW, 0x02, "resource.new", "i:i", TAKES_RESOURCE | SEES_REPRESENTATION)                            \
    X(RESOURCE_DROP, 0x03, "resource.drop", "i:", TAKES_RESOURCE)                                                 \
    X(RESOURCE_REP, 0x04, "resource.rep", "i:i", TAKES_RESOURCE | SEES_REPRESENTATION | STAYS_INSIDE)             \
    X(TASK_CANCEL, 0x05, "task.cancel", ":", 0)                                                                   \
    X(SUBTASK_CANCEL, 0x06, "subtask.cancel", "i:i", TAKES_ASYNC)                                                 \
    X(TASK_RETURN, 0x09, "task.return", NULL, TAKES_RESULT | TAKES_OPTIONS)                                       \
    X(CONTEXT_GET, 0x0a, "context.get", ":i", TAKES_SLOT | STAYS_INSIDE)                                          \
    X(CONTEXT_SET, 0x0b, "context.set", "i:", TAKES_SLOT | STAYS_INSIDE)                                          \
    X(THREAD_YIELD, 0x0c, "thread.yield", ":i", TAKES_CANCELLABLE)                                                \
    X(SUBTASK_DROP, 0x0d, "subtask.drop", "i:", 0)                                                                \
    X(STREAM_NEW, 0x0e, "stream.new", ":I", TAKES_STREAM)                                                         \
    X(STREAM_READ, 0x0f, "stream.read", "iii:i", TAKES_STREAM | TAKES_OPTIONS | IS_READER)                        \
    X(STREAM_WRITE, 0x10, "stream.write", "iii:i", TAKES_STREAM | TAKES_OPTIONS)                                  \
    X(STREAM_CANCEL_READ, 0x11, "stream.cancel-read", "i:i", TAKES_STREAM | TAKES_ASYNC | IS_READER)              \
    X(STREAM_CANCEL_WRITE, 0x12, "stream.cancel-write", "i:i", TAKES_STREAM | TAKES_ASYNC)                        \
    X(STREAM_DROP_READABLE, 0x13, "stream.drop-readable", "i:", TAKES_STREAM | IS_READER)                         \
    X(STREAM_DROP_WRITABLE, 0x14, "stream.drop-writable", "i:", TAKES_STREAM)                                     \
    X(FUTURE_NEW, 0x15, "future.new", ":I", TAKES_FUTURE)                                                         \
    X(FUTURE_READ, 0x16, "future.read", "ii:i", TAKES_FUTURE | TAKES_OPTIONS | IS_READER)                         \
    X(FUTURE_WRITE, 0x17, "future.write", "ii:i", TAKES_FUTURE | TAKES_OPTIONS)                                   \
    X(FUTURE_CANCEL_READ, 0x18, "future.cancel-read", "i:i", TAKES_FUTURE | TAKES_ASYNC | IS_READER)              \
    X(FUTURE_CANCEL_WRITE, 0x19, "future.cancel-write", "i:i", TAKES_FUTURE | TAKES_ASYNC)                        \
    X(FUTURE_DROP_READABLE, 0x1a, "future.drop-readable", "i:", TAKES_FUTURE | IS_READER)                         \
    X(FUTURE_DROP_WRITABLE, 0x1b, "future.drop-writable", "i:", TAKES_FUTURE)                                     \
    X(ERROR_CONTEXT_NEW, 0x1c, "error-context.new", NULL, NEEDS_ERROR_CONTEXT)                                    \
    X(ERROR_CONTEXT_DEBUG_MESSAGE, 0x1d, "error-context.debug-message", NULL, NEEDS_ERROR_CONTEXT)                \
    X(ERROR_CONTEXT_DROP, 0x1e, "error-context.drop", NULL, NEEDS_ERROR_CONTEXT)                                  \
    X(WAITABLE_SET_NEW, 0x1f, "waitable-set.new", ":i", 0)                                                        \
    X(WAITABLE_SET_WAIT, 0x20, "waitable-set.wait", "ii:i", TAKES_CANCELLABLE | TAKES_MEMORY)                     \
    X(WAITABLE_SET_POLL, 0x21, "waitable-set.poll", "ii:i", TAKES_CANCELLABLE | TAKES_MEMORY)                     \
    X(WAITABLE_SET_DROP, 0x22, "waitable-set.drop", "i:", 0)                                                      \
    X(WAITABLE_JOIN, 0x23, "waitable.join", "ii:", 0)                                                             \
    X(BACKPRESSURE_INC, 0x24, "backpressure.inc", ":", STAYS_INSIDE)                                              \
    X(BACKPRESSURE_DEC, 0x25, "backpressure.dec", ":", STAYS_INSIDE)                                              \
    X(THREAD_INDEX, 0x26, "thread.index", ":i", NEEDS_THREADS)                                                    \
    X(THREAD_NEW_INDIRECT, 0x27, "thread.new-indirect", "ii:i", TAKES_TABLE | NEEDS_THREADS)                      \
    X(THREAD_RESUME_LATER, 0x28, "thread.resume-later", "i:", NEEDS_THREADS)                                      \
    X(THREAD_SUSPEND, 0x29, "thread.suspend", ":i", TAKES_CANCELLABLE | NEEDS_THREADS)                            \
    X(THREAD_SUSPEND_THEN_RESUME, 0x2a, "thread.suspend-then-resume", "i:i", TAKES_CANCELLABLE | NEEDS_THREADS)   \
    X(THREAD_YIELD_THEN_RESUME, 0x2b, "thread.yield-then-resume", "i:i", TAKES_CANCELLABLE | NEEDS_THREADS)       \
    X(THREAD_SUSPEND_THEN_PROMOTE, 0x2c, "thread.suspend-then-promote", "i:i", TAKES_CANCELLABLE | NEEDS_THREADS) \
    X(THREAD_YIELD_THEN_PROMOTE, 0x2d, "thread.yield-then-promote", "i:i", TAKES_CANCELLABLE | NEEDS_THREADS)     \
    X(THREAD_SPAWN_REF, 0x40, "thread.spawn-ref", NULL, NEEDS_SHARED_THREADS)                                     \
    X(THREAD_SPAWN_INDIRECT, 0x41, "thread.spawn-indirect", NULL, NEEDS_SHARED_THREADS)                           \
    X(THREAD_AVAILABLE_PARALLELISM, 0x42, "thread.available-parallelism", NULL, NEEDS_SHARED_THREADS)             \
    X(ADAPTER_TRAP, 0x43, "trap", "i:", IS_FOR_ADAPTERS | STAYS_INSIDE)                                           \
    X(ADAPTER_CHECK_UTF8, 0x44, "check-utf8", "ii:", IS_FOR_ADAPTERS)

enum canon_opcode {
#define X(name, opcode, ...) CANON_##name = opcode,
    CANON_FORMS(X)
#undef X
        CANON_OPCODE_COUNT
};

struct canon_form {
    const char *name; /* NULL if the opcode stands for nothing. */
    const char *signature;
    uint32_t traits;
};

extern const struct canon_form canon_forms[CANON_OPCODE_COUNT];

enum { CONTEXT_SLOTS = 2 };

enum string_encoding {
    ENCODING_UTF8,
    ENCODING_UTF16,
    ENCODING_LATIN1_OR_UTF16,
    ENCODING_LATIN1, /* Not an option: what a string of the previous encoding may turn out to be. */
};

#define CANON_NONE UINT32_MAX

/* The indices are those of a component's core spaces as it is decoded, and those of the linked module afterwards. Any
 * may be CANON_NONE. */
struct canon_options {
    uint32_t memory, realloc, post_return, callback;
    enum string_encoding encoding;
    bool is_async, is_cancellable;
    uint32_t instance; /* The component instance, once it is linked. */
};

#define CANON_NO_OPTIONS     \
    ((struct canon_options){ \
        .memory = CANON_NONE, .realloc = CANON_NONE, .post_return = CANON_NONE, .callback = CANON_NONE})

struct canon {
    enum canon_opcode opcode;
    uint32_t index; /* The function that is lifted or lowered, or the slot of the context. */
    /* That function's type, or the resource, stream or future type, or the result of task.return or NULL. */
    const struct component_type *type;
    struct canon_options options;
};

/* Its letters, as in exec/host_function.h. */
struct flat_signature {
    char text[MAX_FLAT_PARAMETERS + 4];
};

/* Of the core function that it lifts, or defines. */
struct flat_signature canon_signature(const struct canon *canon);
