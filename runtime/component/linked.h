/* A loaded component: what its built-ins need to know, beside the sealed group that holds its code. Nesting is gone,
 * and every index is one of the group's. None of it changes after loading. */
#pragma once

#include "runtime/component/bounds.h"
#include "runtime/component/canon.h"
#include "runtime/component/component.h"
#include "runtime/exec/host_function.h"

/* The host's, or one that a core function is lifted to. */
struct component_function {
    const struct component_type *type;
    const struct interface_function *host;
    struct bytes import_name;
    uint32_t core;
    struct canon_options options;
};

struct resource_definition {
    uint32_t instance;                           /* That implements it, or CANON_NONE for the host. */
    const struct component_function *destructor; /* May be NULL. */
    uint32_t
        number; /* Among the component's `resources`, from 1. It is 0 for one of the host's that is not imported. */
};

/* A core function that `canon` defines, or that a fused adapter needs. */
struct builtin {
    struct canon canon;
    const struct component_function *callee; /* Of a `lower`. */
    bool reenters;                           /* The callee's instance is the caller's, is inside it, or is around it. */
    struct host_function host;
};

/* The traps that adapters share with the runtime. */
#define ADAPTER_TRAPS(X)                                                       \
    X(CANNOT_LEAVE, "cannot leave component instance")                         \
    X(BAD_CHAR, "invalid `char` bit pattern")                                  \
    X(BAD_DISCRIMINANT, "invalid variant discriminant")                        \
    X(UNALIGNED, "unaligned pointer")                                          \
    X(LIST_BOUNDS, "list content out-of-bounds")                               \
    X(STRING_BOUNDS, "string content out-of-bounds")                           \
    X(VALUE_BOUNDS, "arguments or results out-of-bounds")                      \
    X(TOO_LONG, "a string or list is longer than the limit of 256 MiB")        \
    X(TOO_LARGE, "the values of one call take more than the limit of 512 MiB") \
    X(EXCEPTION, "an exception was not caught inside its component")

static_assert(COMPONENT_MAX_LIST_SIZE + 1 == 256 * MIB && COMPONENT_MAX_LIFTED_SIZE == 512 * MIB, "as the traps say");

enum adapter_trap {
#define X(name, message) ADAPTER_TRAP_##name,
    ADAPTER_TRAPS(X)
#undef X
};

/* The i32 globals that adapters share with the runtime: the running task's context, and whether it is in a realloc or
 * post-return function, which may not leave its instance. */
enum { GLOBAL_CONFINED = CONTEXT_SLOTS, SHARED_GLOBAL_COUNT };

struct component {
    struct host_resolver resolver; /* Of the built-ins, which the group imports by their numbers. */
    const struct host_world *world;
    /* Saved state uses the order of these two, which is that of instantiation. The built-ins of `canon` come first. */
    struct builtin **builtins;
    const struct resource_definition **resources;
    uint32_t *canon_functions; /* The core function of each. */
    const struct component_export *exports;
    const struct bytes *imports;
    uint32_t builtin_count, export_count, import_count;
    uint32_t canon_count, resource_count, instance_count;
    uint32_t globals[SHARED_GLOBAL_COUNT];
};
