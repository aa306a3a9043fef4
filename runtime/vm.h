/* The engine, as its embedders see it. A process has one VM at a time.
 *
 * Work happens in a call: vm_begin gives a thread, which stays with the system thread that asked until vm_end,
 * unless it runs as a fiber (see fiber.h). Any number may run at once. A function that takes a thread needs it managed,
 * as vm_begin leaves it, and may collect. A managed thread holds up every pause, so it must not block: wrap any wait in
 * vm_block and vm_unblock. Functions that take no thread are safe from any system thread unless they say otherwise. */
#pragma once

#include "base/buffer.h"
#include "config/counters.h"
#include "config/settings.h"
#include "runtime/heap/heap.h"
#include "runtime/wasm/module.h"

struct function;
struct host_state;
struct instance;
struct module;
struct thread;
struct vm;

/* Any of these may be NULL. */
struct vm_listener {
    void *context;
    /* Under the rules for heap hooks. */
    void (*paused)(void *context, const struct pause_report *report);
    /* The VM has interrupted this call to free memory: wake it if it waits. Under the rules for heap hooks. */
    void (*interrupted)(void *context, struct thread *thread);
    /* These two run on a fiber that can be suspended, at a safepoint, and may suspend it. The first answers
     * fiber_request_yield. The second comes before the call takes about `size` more bytes of memory. */
    void (*yield)(void *context, struct thread *thread);
    void (*charging)(void *context, struct thread *thread, size_t size);
    /* On a fiber that is not managed, for a guest that sleeps: waits until `deadline`, or until it is interrupted. */
    void (*sleep)(void *context, struct thread *thread, int64_t deadline);
    /* Answers vm_request_sample, on the sampled thread itself, which is managed and whose frames can be walked. */
    void (*sampled)(void *context, const struct thread *thread);
    /* A line for the operator's log. From any thread. */
    void (*warned)(void *context, const char *text);
    /* Collecting has not found `size` bytes for this thread, which is managed and at a safepoint. True if something
     * was given up, such as a module, and it is worth trying again. */
    bool (*reclaim)(void *context, struct thread *thread, size_t size);
};

/* `listener` and `counters` may be NULL. The counters outlive the VM. */
struct vm *vm_open(const struct settings *settings, struct counters *counters, const struct vm_listener *listener,
                   struct fault *fault);
/* No call is running. Frees the instances and modules that are left. */
void vm_close(struct vm *vm);
/* For later calls. Not from a managed thread. */
void vm_configure(struct vm *vm, const struct settings *settings);
/* Gives back pooled stacks and memories and spare heap, for a tenant gone idle. Not from a managed thread. */
void vm_trim(struct vm *vm);
/* Frees all compiled code, to be made anew by later calls. No call is running or can start. */
void vm_discard_code(struct vm *vm);

/* The files that an open VM keeps, for a sandbox to allow. One that it does not have is -1. */
struct vm_descriptors {
    int images;   /* It maps this one, with MAP_PRIVATE. */
    int page_map; /* It reads this one, with pread. */
    int code;     /* It writes this one with pwrite, and punches holes in it. */
};

struct vm_descriptors vm_descriptors(void);

struct budget *vm_budget(struct vm *vm);
/* Brings the gauge of memory in use up to date. */
void vm_publish_memory(struct vm *vm);

/* What the setting `memory` is spent on. */
#define MEMORY_USES(X)                                                                      \
    X(MEMORY_HEAP, "heap") /* with the collector's tables */                                \
    X(MEMORY_LINEAR, "linear_memories")                                                     \
    X(MEMORY_INSTANCES, "instances") /* globals, and other state of a fixed size */         \
    X(MEMORY_STACKS, "stacks")                                                              \
    X(MEMORY_MODULES, "modules") /* decoded, with their shapes and constants */             \
    X(MEMORY_CODE, "code")       /* with its tables and profiles, and compilers' scratch */ \
    X(MEMORY_FILES, "files")     /* images, and what instances have written */              \
    X(MEMORY_CACHED, "cached")   /* pages of pooled linear memories, given back on demand */

enum memory_use { MEMORY_USES(LABEL_ENUMERATOR) MEMORY_USE_COUNT };

/* The part of the budget for one use. */
struct budget *vm_account(struct vm *vm, enum memory_use use);
/* Collects if that is needed for `size` more bytes, and says whether there is room for them now. Stops no call. */
bool vm_make_room(struct thread *thread, enum memory_use use, size_t size);
/* The parts add up to all that is charged. */
void vm_memory_use(const struct vm *vm, uint64_t bytes[MEMORY_USE_COUNT]);
/* About how much more could be charged, if young objects are garbage and old ones are not. */
size_t vm_memory_room(const struct vm *vm);

/* Calls. */

struct usage {
    uint64_t allocated_bytes;
    int64_t paused_ns;
    int64_t collector_cpu_ns; /* The part of the system thread's time that went to the collector. */
    int64_t compile_cpu_ns;   /* The part that went to the compilers. */
    uint64_t peak_bytes;      /* Of its objects in the heap, plus the footprint of the largest instance it released. */
};

/* Takes a thread from the pool, which is cheap. Host functions find `host_context` in it. */
struct thread *vm_begin(struct vm *vm, void *host_context, struct fault *fault);
/* Returns it, and closes its handles. `usage` may be NULL. */
void vm_end(struct thread *thread, struct usage *usage);
void vm_block(struct thread *thread);
void vm_unblock(struct thread *thread);
/* Returns when the collection is done. */
void vm_collect(struct thread *thread, enum collection_kind kind);

/* From any thread, between vm_begin and vm_end: what the call is doing and all it does later fails with `kind`, such
 * as FAULT_DEADLINE or FAULT_CANCELLED. The first kind stays. */
void vm_interrupt(struct thread *thread, enum fault_kind kind);
/* That kind, or FAULT_NONE. A host function that sleeps tests it; after that it need only return. */
enum fault_kind vm_interruption(const struct thread *thread);

/* From any thread, between vm_begin and vm_end: has the listener called at the next safepoint. */
void vm_request_sample(struct thread *thread);

enum { BACKTRACE_CAPACITY = 64 };

struct backtrace_frame {
    const struct function *function;
    uint32_t offset; /* In the module's bytes. */
};

struct backtrace {
    uint32_t count; /* Innermost first. */
    uint32_t omitted;
    struct backtrace_frame frames[BACKTRACE_CAPACITY];
};

/* About the last failure of vm_call or vm_instantiate. The backtrace is good for as long as its module is held. */
const struct backtrace *vm_backtrace(const struct thread *thread);
int32_t vm_exit_code(const struct thread *thread);
/* Fails as if the guest had exited, for one that returns its status instead. */
bool vm_exit(struct thread *thread, int32_t code, struct fault *fault);
/* Whether a memory.grow failed for lack of `memory` in the course of it. */
bool vm_refused_growth(const struct thread *thread);

/* Modules and instances are counted. Each starts with one reference, and an instance holds one to its module. */

/* Copies, decodes and validates binary or text. A module with imports that the host does not provide, or not with
 * that type, is FAULT_UNLINKABLE with all of them listed. */
struct module *vm_load(struct thread *thread, struct bytes source, struct fault *fault);
void module_retain(struct module *module);
void module_release(struct module *module);
/* About what releasing it would free: its decoded form, shapes, constants, machine code and profiles. */
size_t module_footprint(const struct module *module);
/* Its imports, exports, types and names. */
const struct wasm_module *module_wasm(const struct module *module);

/* Runs the start section, but not `_initialize`. `host` may be NULL, and is taken over even if this fails. */
struct instance *vm_instantiate(struct thread *thread, struct module *module, struct host_state *host,
                                struct fault *fault);
/* Frees its memory at once. `thread` is NULL outside a call. */
void instance_release(struct thread *thread, struct instance *instance);
struct module *instance_module(const struct instance *instance);
struct host_state *instance_host_state(const struct instance *instance);
/* The bytes that it is charged outside the heap. No call is running in it on another thread. */
size_t instance_footprint(const struct instance *instance);
/* A memory of the running instance, or empty. For host functions; the base never moves. */
uint8_t *vm_memory(const struct thread *thread, uint32_t index, uint64_t *size);
/* The index of the one that it exports as "memory", or else 0. */
uint32_t vm_exported_memory(const struct thread *thread);

/* Values. */

enum value_kind { VALUE_I32, VALUE_I64, VALUE_F32, VALUE_F64, VALUE_V128, VALUE_REF };

struct value {
    enum value_kind kind;
    union {
        int32_t i32;
        int64_t i64;
        float f32;
        double f64;
        uint8_t v128[16];
        gc_handle ref; /* A NULL slot is null, and results give null that way. */
    };
};

enum reference_kind {
    REFERENCE_NULL,
    REFERENCE_I31,
    REFERENCE_STRUCT,
    REFERENCE_ARRAY,
    REFERENCE_FUNCTION,
    REFERENCE_EXCEPTION,
    REFERENCE_WEAK,
    REFERENCE_HOST,
};

/* The type is not packed. */
enum value_kind value_kind_of(wasm_type type);
enum reference_kind value_reference_kind(struct value value);
/* An opaque object that holds a number, for an externref or anyref. */
MUST_CHECK bool vm_new_host_value(struct thread *thread, uint64_t number, struct value *value, struct fault *fault);
uint64_t value_host_number(struct value value);
/* An array of i8 for a parameter of a function. FAULT_ARGUMENT if the parameter takes no such thing. */
MUST_CHECK bool vm_new_bytes(struct thread *thread, const struct module *module, uint32_t function, uint32_t parameter,
                             struct bytes data, struct value *value, struct fault *fault);
/* False unless the value is an array of i8. The bytes are stale after anything that may collect. */
bool value_bytes(struct value value, struct bytes *data);

/* Calling. */

struct exported_function {
    uint32_t index;
    uint32_t parameter_count, result_count;
};

/* FAULT_NOT_FOUND if there is none of that name. `fault` may be NULL. */
bool module_find_function(const struct module *module, struct bytes name, struct exported_function *function,
                          struct fault *fault);

/* Calls a function by its index, also from within a host function. `results` has room for them all. Wrong arguments
 * are FAULT_ARGUMENT. An uncaught exception is FAULT_EXCEPTION, with its payload described in the message. An exit is
 * FAULT_EXIT, whatever the code. Afterwards nothing is pending, and the instance can be called again. */
MUST_CHECK bool vm_call(struct thread *thread, struct instance *instance, uint32_t function,
                        const struct value *arguments, size_t argument_count, struct value *results,
                        struct fault *fault);
/* For a host function whose call has failed: raises that fault, or that very exception, in its own caller. */
void vm_propagate(struct thread *thread, const struct fault *fault);
