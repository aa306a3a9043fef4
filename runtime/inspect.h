/* Looking inside a VM, for tools: stacks, machine code, the heap and the compilers' configuration.
 *
 * A function that takes an arena runs under arena_run, and its result lies in that arena. */
#pragma once

#include "base/arena.h"
#include "runtime/vm.h"

/* Stacks. */

const struct wasm_module *function_wasm(const struct function *function);
/* In that module. */
uint32_t function_index(const struct function *function);
/* For the listener's `sampled`: the innermost functions, inlined ones included. Returns how many it has stored. */
uint32_t vm_stack_functions(const struct thread *thread, const struct function **functions, uint32_t capacity);

/* Machine code. */

struct code_summary {
    const char *tier; /* "none" if there is no code. */
    uint32_t size;
};

/* Of the function's best code so far. */
struct code_summary module_code_summary(const struct module *module, uint32_t function);

struct listing_note {
    uint32_t offset;
    const char *text;
};

struct code_listing {
    const char *name, *tier;
    struct bytes instructions;  /* Where they run. */
    struct listing_note *notes; /* On safepoints, traps and named places, by offset. */
    uint32_t note_count;
};

/* Compiles the function if it has no code. Not from a managed thread. `poll` is called before each note, and may fail
 * the arena. */
struct code_listing module_list_code(struct arena *arena, const struct module *module, uint32_t function,
                                     void (*poll)(void *context), void *context);
struct code_listing *vm_list_barriers(struct arena *arena, const struct vm *vm, size_t *count);

/* Before vm_open. With jit.perf_map, compiled code is listed in this file, which stays the caller's. */
void vm_set_perf_map(int fd);

/* The heap. */

struct inspected_region {
    uint32_t index;
    enum space_kind space;
    uint32_t used_bytes, live_bytes;
    bool is_pinned;
};

/* The numbers mean nothing once the walk is over. */
struct inspected_object {
    uint32_t id;
    uint32_t holder; /* The object through which it was first reached, or 0 for a root. */
    uint32_t shape;
    uint32_t size;
    bool has_references;
};

/* These run during a pause, so they must not jump out, or take a lock that is held across a safepoint. */
struct heap_observer {
    void *context;
    void (*region)(void *context, const struct inspected_region *region); /* Each one in use. */
    void (*object)(void *context, const struct inspected_object *object); /* Each live one, breadth first. */
};

/* Stops all calls, but moves nothing. False if there is no memory for the walk. */
MUST_CHECK bool vm_inspect_heap(struct thread *thread, const struct heap_observer *observer);
/* During that walk: the name of the type that has this shape. Several shapes may have one type. */
char *vm_name_shape(struct arena *arena, uint32_t shape);
size_t vm_region_size(void);

/* Configuration. */

const char *vm_target_name(void);
/* Ends in NULL. */
const char *const *vm_target_features(void);

enum config_section { SECTION_FLAGS, SECTION_OFFSETS, SECTION_CONSTANTS, SECTION_STUBS };

typedef void config_visitor(void *context, enum config_section section, const char *name, uint64_t value);
/* The table that generated code knows the runtime by. */
void vm_list_config(const struct vm *vm, config_visitor *visit, void *context);
