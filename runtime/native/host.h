/* Host functions written in C, which guests call through the native bridge.
 *
 * A host function follows the platform's C calling convention:
 *
 *     RESULT function(struct tenure_call *call, PARAMETER..., [union host_value *results])
 *
 * `call` is the running thread, as it stands in the THREAD register. The letters of its signature stand for:
 *
 *     i int32_t    I int64_t    f float    F double    v const uint8_t * (to 16 bytes)
 *     r any reference, as the address of a slot that the collector updates (gc_ref *), or NULL for null
 *
 * One result is returned as in C. If there are several, or a `v`, the function returns nothing and fills `results`. */
#pragma once

#include "runtime/exec/host_function.h"
#include "runtime/heap/object.h"

enum host_flags {
    /* Short, never blocks, never collects and never raises. The thread stays in the managed state. */
    HOST_LEAF = 1,
    /* Runs holding `plugin_lock`, which is taken in the native state and is recursive. Not for a leaf. */
    HOST_SYNCHRONIZED = 2,
    /* For the engine's own functions, whose signatures are not known until they are linked, and have only numbers:
     *
     *     void function(struct thread *thread, const void *closure, union host_value *values)
     *
     * `values` has the parameters, and then room for the results. The thread stays managed, and may collect. */
    HOST_SPILLED = 4,
};

union host_value {
    int32_t i32;
    int64_t i64;
    float f32;
    double f64;
    uint8_t v128[16];
    gc_ref *ref;
};

struct host_state;
struct tenure_call;
struct thread;

struct host_library {
    const struct host_function *functions;
    size_t count;
};

/* The native bridge: emits the stub from the managed calling convention to the one above. */
void bridge_generate(struct masm *masm, const struct function *import, const struct stubs *stubs);

/* Initialises a struct host_function. What follows `function` is its flags, and may go on with its closure. */
#define HOST_FUNCTION(module, name, signature, function, ...)                             \
    {                                                                                     \
        module, name, signature, bridge_generate, (void (*)(void))(function), __VA_ARGS__ \
    }

static inline struct thread *host_thread(struct tenure_call *call)
{
    return (struct thread *)call;
}

/* The import that is running. */
const struct function *host_import(const struct thread *thread);
const void *host_closure(struct tenure_call *call);
/* Of the instance that has made the call. May be NULL. */
struct host_state *host_instance_state(struct tenure_call *call);

/* `size` bytes of one of the guest's memories, or NULL if they are not all there. They need not be aligned. */
uint8_t *host_memory(struct tenure_call *call, uint32_t index, uint64_t address, uint64_t size);
