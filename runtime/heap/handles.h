/* Roots for code in C. All of this is for managed threads, and none of it is a safepoint. */
#pragma once

#include "runtime/heap/mutator.h"

/* Scopes nest, and closing one closes those inside it. Ending a call closes all. */
struct handle_scope {
    struct handle_block *block;
    uint32_t count;
};

struct handle_scope handle_scope_open(struct mutator *mutator);
void handle_scope_close(struct mutator *mutator, struct handle_scope scope);

/* Those that make a handle give one with a NULL slot when memory has run out. */
gc_handle handle_new(struct mutator *mutator, gc_ref ref);

/* Lasts until it is freed, and serves any mutator. */
gc_handle handle_new_global(struct mutator *mutator, gc_ref ref);
void handle_free_global(struct mutator *mutator, gc_handle handle);

static inline gc_ref handle_get(gc_handle handle)
{
    return *handle.slot;
}

/* Like a global handle, but turns null when nothing else keeps its object alive. */
typedef struct {
    gc_ref *weak_slot;
} gc_weak_handle;

gc_weak_handle handle_new_weak(struct mutator *mutator, gc_ref ref);
gc_ref handle_get_weak(struct mutator *mutator, gc_weak_handle handle);
void handle_free_weak(struct mutator *mutator, gc_weak_handle handle);
