/* How a function written in C is described to the linker and to the native bridge.
 *
 * A host function follows the platform's C calling convention:
 *
 *     RESULT function(struct tenure_call *call, PARAMETER..., [union host_value *results])
 *
 * `call` is the running thread, as it stands in the THREAD register. A signature such as "iIr:F" has a letter for each
 * parameter, a colon, and a letter for each result:
 *
 *     i int32_t    I int64_t    f float    F double    v const uint8_t * (to 16 bytes)
 *     r any reference, as the address of a slot that the collector updates (gc_ref *), or NULL for null
 *
 * One result is returned as in C. If there are several, or a `v`, the function returns nothing and fills `results`. */
#pragma once

#include "base/fault.h"
#include "runtime/heap/object.h"

#include <pthread.h>

enum host_flags {
    /* Short, never blocks, never collects and never raises. The thread stays in the managed state. */
    HOST_LEAF = 1,
    /* Runs holding `lock`, which is taken in the native state and is recursive. */
    HOST_SYNCHRONIZED = 2,
};

union host_value {
    int32_t i32;
    int64_t i64;
    float f32;
    double f64;
    uint8_t v128[16];
    gc_ref *ref;
};

struct tenure_call;
struct thread;

struct host_function {
    const char *module, *name;
    const char *signature;
    void (*address)(void);
    uint32_t flags;
    pthread_mutex_t *lock;
};

/* The functions that modules may import. */
struct host_library {
    const struct host_function *functions;
    size_t count;
};

/* The function that guests import under these names, or NULL: one of WASI, of `tenure`, or of an added library. */
const struct host_function *host_find(struct bytes module, struct bytes name);

/* Makes more functions known for the rest of the process's life. Call it before any other thread may load a module.
 * Fails, adding none, if one has a bad signature or a name that is taken. */
MUST_CHECK bool host_add_library(struct host_library library, struct fault *fault);

extern const struct host_library wasi_library, tenure_library;

static inline struct thread *host_thread(struct tenure_call *call)
{
    return (struct thread *)call;
}

/* `size` bytes of the guest's memory, or NULL if they are not all there. They need not be aligned. */
uint8_t *host_memory(struct tenure_call *call, uint64_t address, uint64_t size);

#define HOST_ADDRESS(function) ((void (*)(void))(function))
