/* The state of an instantiated component beside its core state: what the specification calls a store.
 *
 * One call at a time uses it, on a managed thread. Whatever fails here leaves a fault pending on that thread. The store
 * is then locked for good, so nothing is put back in order: it only has to be possible to free it. */
#pragma once

#include "base/buffer.h"
#include "runtime/component/bounds.h"
#include "runtime/component/linked.h"
#include "runtime/exec/host_state.h"
#include "runtime/exec/instance.h"
#include "runtime/exec/thread.h"

enum handle_kind {
    HANDLE_FREE,
    HANDLE_RESOURCE,
    HANDLE_SUBTASK,
    HANDLE_READABLE_END,
    HANDLE_WRITABLE_END,
    HANDLE_WAITABLE_SET,
};

struct handle {
    enum handle_kind kind;
    uint32_t representation; /* In a free entry, the next one or 0. */
    bool is_changed;         /* It has a handle_change. */
    uint32_t lends;          /* To calls that are under way. */
    union {
        const struct resource_definition *resource;
        struct waitable *waitable; /* A subtask or an end. */
        struct waitable_set *set;
    };
    struct task *borrower; /* NULL if the resource is owned. */
};

/* In a durable instance: an entry that has been written since the last save, with what it was then. */
struct handle_change {
    uint32_t instance, index;
    uint32_t code, representation; /* See saving.c. */
};

/* The state of one component instance, of which a nested component has several. */
struct instance_state {
    struct handle *handles; /* Index 0 is never used. */
    uint32_t handle_count, handle_capacity, first_free;
    uint32_t backpressure;
    struct task *lock_holder; /* An async task that has the core code to itself. */
    struct link entrants;     /* Tasks that have not begun. */
    struct link lock_waiters; /* Tasks that have an event for their callbacks. */
};

enum { SCRATCH_STEP = 64 };

struct store {
    struct host_state state;
    struct budget account;
    const struct component *component;
    struct instance *instance;
    struct thread *thread; /* Of the running call. */
    uint32_t *globals[SHARED_GLOBAL_COUNT];
    bool is_in_call; /* Rather than being instantiated. */
    bool has_failed;

    struct task *current;        /* NULL in a start function and between tasks. */
    struct coroutine *coroutine; /* That is running, or NULL on the call's own stack. */
    struct task *main_task;      /* That is blocked on the call's own stack. */
    const struct subtask *root;  /* The embedder's call. */
    uint32_t idle_context[CONTEXT_SLOTS];
    struct link tasks; /* The async ones. */
    struct link ready; /* Those that may be able to go on. */
    struct link operations, resting_operations, conduits;
    struct timers timers; /* Of the operations that rest until a time. */
    bool has_progressed;  /* An operation has done something that another may be waiting for. */

    /* Only in a durable instance. */
    bool is_durable;
    struct buffer handle_changes;
    struct buffer saved_conduits; /* As last saved or restored. */

    bool is_buffer_taken;
    _Alignas(16) char buffer[8 * SCRATCH_STEP]; /* Zeroed, while it is not taken. */

    struct instance_state instances[];
};

/* Makes it at its first use. NULL with a fault pending. */
struct store *store_of(struct thread *thread, struct instance *instance);

/* Returns false. */
bool store_trap(struct store *store, const char *format, ...) PRINTF_LIKE(2, 3);
bool store_trap_as_adapter(struct store *store, enum adapter_trap trap);

static inline bool store_is_sound(const struct store *store)
{
    return store->thread->pending == PENDING_NONE;
}

/* Zeroed memory for budget_free, or NULL. These may collect. */
void *store_alloc(struct store *store, size_t size);
/* For what may outlive the store, and so cannot be in its account. */
void *store_alloc_apart(struct thread *thread, size_t size);
void *store_alloc_in(struct store *store, struct arena *arena, size_t size);

/* An arena for the values of one call. It begins in the store's own buffer, unless another has that. */
struct scratch {
    struct arena arena;
    bool has_buffer;
};

static inline struct arena *scratch_open(struct scratch *scratch, struct store *store)
{
    scratch->arena = (struct arena){.budget = &store->account};
    scratch->has_buffer = !store->is_buffer_taken;
    if (scratch->has_buffer) {
        store->is_buffer_taken = true;
        scratch->arena.next = store->buffer;
        scratch->arena.end = store->buffer + sizeof store->buffer;
    }
    return &scratch->arena;
}

static inline void scratch_close(struct scratch *scratch, struct store *store)
{
    if (scratch->has_buffer) {
        size_t used = scratch->arena.chunks ? sizeof store->buffer : (size_t)(scratch->arena.next - store->buffer);
        for (size_t at = 0; at < used; at += SCRATCH_STEP)
            memset(store->buffer + at, 0, SCRATCH_STEP);
        store->is_buffer_taken = false;
    }
    if (scratch->arena.chunks)
        arena_close(&scratch->arena);
}

/* Calls a core function. Each value has its bits in 64. `result` is written only if there is one. */
MUST_CHECK bool store_call(struct store *store, uint32_t function, const uint64_t *arguments, uint64_t *result);
/* The same for realloc and post-return, which cannot leave their instance. */
MUST_CHECK bool store_call_confined(struct store *store, uint32_t function, const uint64_t *arguments,
                                    uint64_t *result);

/* Handles. A pointer to one is stale after the next addition. */

/* Makes the table reach as far as `index`. The entries that this adds are free, but on no list. */
MUST_CHECK bool handles_reach(struct store *store, uint32_t instance, uint32_t index);
/* Returns its index, or 0. */
uint32_t handles_add(struct store *store, uint32_t instance, struct handle handle);
/* These give NULL if there is no such handle. */
struct handle *handles_get_any(struct store *store, uint32_t instance, uint32_t index);
struct handle *handles_get(struct store *store, uint32_t instance, uint32_t index, enum handle_kind kind);
struct handle *handles_get_resource(struct store *store, uint32_t instance, uint32_t index,
                                    const struct resource_definition *resource);
void handles_remove(struct store *store, uint32_t instance, uint32_t index);
/* Removes a resource's handle, unless it is lent. */
MUST_CHECK bool handles_take_resource(struct store *store, uint32_t instance, uint32_t index,
                                      const struct resource_definition *resource, struct handle *taken);

/* saving.c: the hooks of struct host_state. */

/* Before the entry is written. */
void saving_note_change(struct store *store, uint32_t instance, uint32_t index);
bool saving_save(struct host_state *state, struct buffer *out, enum save_extent extent, struct fault *fault);
bool saving_restore(struct host_state *state, struct thread *thread, struct bytes saved, struct fault *fault);
bool saving_finish_restoring(struct host_state *state, struct thread *thread, struct fault *fault);
