/* The arguments and the environment that a guest sees. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"
#include "runtime/native/wasi.h"

/* The tenant's own variables. They never change: a call keeps those that it arrived with. */
struct environment {
    _Atomic uint32_t references;
    struct wasi_strings variables;
    uint8_t text[];
};

/* From KEY=VALUE entries, each ending in a NUL. NULL for lack of memory. */
struct environment *environment_new(struct bytes entries);
struct environment *environment_retain(struct environment *environment);
void environment_release(struct environment *environment);

/* What a request says about the guest's start. */
struct invocation {
    const char *name;
    char *const *arguments;
    size_t argument_count;
    const void *variables; /* The entries of a protobuf map from strings to strings. */
    size_t variable_count;
};

/* Sets the arguments and the environment of `wasi`. They may point into any of the other parameters. */
MUST_CHECK bool environment_expand(struct invocation invocation, const struct environment *environment,
                                   struct buffer *storage, struct wasi *wasi, struct fault *fault);
