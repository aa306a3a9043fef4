/* An instance's table of handles. A guest knows a host object only by its index here: a file descriptor in preview 1,
 * and a resource's representation in a component. */
#pragma once

#include "base/budget.h"

struct wasi_call;
struct wasi_stream;

enum { INLINE_RESOURCES = 4 };

#define NO_HANDLE UINT32_MAX

/* What can be done with an object. Any of these may be NULL. */
struct resource_type {
    /* The stream that reading or writing it means during this call, or NULL. */
    struct wasi_stream *(*input)(void *object, struct wasi_call *call);
    struct wasi_stream *(*output)(void *object, struct wasi_call *call);
    void (*drop)(void *object);
};

struct resource {
    const struct resource_type *type; /* NULL in a free entry. */
    void *object;
    uint32_t flags; /* The face's own, and 0 at first. */
    union {
        bool is_transient; /* Only the host has the handle, so a saved instance lacks it. */
        uint32_t next_free;
    };
};

/* It must not move. A zeroed one has no handles. */
struct resource_table {
    struct budget *budget;
    struct resource *entries;
    uint32_t size, capacity;
    uint32_t first_free;
    struct resource inline_entries[INLINE_RESOURCES];
};

void resource_table_open(struct resource_table *table, struct budget *budget);
/* Drops all that is left. */
void resource_table_close(struct resource_table *table);

/* Takes the object over. For lack of memory, drops it and returns NO_HANDLE. */
uint32_t resource_table_add(struct resource_table *table, const struct resource_type *type, void *object);
/* Drops the object. False if there is no such handle. */
bool resource_table_remove(struct resource_table *table, uint32_t handle);
/* Moves an object to another handle, whose own is dropped. False unless there are both. */
bool resource_table_move(struct resource_table *table, uint32_t from, uint32_t to);

/* NULL if there is no such handle. Stale after the next addition. */
static inline struct resource *resource_table_get(const struct resource_table *table, uint32_t handle)
{
    return handle < table->size && table->entries[handle].type ? &table->entries[handle] : NULL;
}
