/* The arguments and the environment that a guest sees, and the host state that holds them for its instance. */
#pragma once

#include "base/fault.h"
#include "runtime/wasi/wasi.h"

struct image;
struct thread;

/* The tenant's own variables. They never change: an instance keeps those that it was made with. */
struct environment {
    _Atomic uint32_t references;
    struct wasi_strings variables;
    uint8_t text[];
};

/* From KEY=VALUE entries, each ending in a NUL. NULL for lack of memory. */
struct environment *environment_new(struct bytes entries);
/* A copy with one entry set, KEY=VALUE, or removed, KEY. NULL for lack of memory. */
struct environment *environment_with(const struct environment *environment, const char *entry);
struct environment *environment_retain(struct environment *environment);
void environment_release(struct environment *environment);

/* What a request says about the guest's start. */
struct invocation {
    const char *name; /* It outlives the instance. */
    char *const *arguments;
    size_t argument_count;
    const void *variables; /* The entries of a protobuf map from strings to strings. */
    size_t variable_count;
    struct wasi_strings defaults; /* KEY=VALUE entries that give way to the tenant's. */
    const struct wasi *model;     /* If not NULL, its arguments and environment take the place of all those. */
    bool stdout_is_terminal;
    bool is_durable;
    const struct image *images[2]; /* The module's files and the call's, or NULL. They outlive the instance. */
};

/* For vm_instantiate, with one reference, which `state.release` drops. `budget` pays if its table of handles grows. */
struct wasi *host_state_new(struct environment *environment, struct invocation invocation, struct thread *thread,
                            struct budget *budget, struct fault *fault);
void host_state_retain(struct wasi *wasi);
