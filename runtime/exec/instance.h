/* The state of one instantiation, which generated code reaches through INSTANCE. After struct instance come the
 * module's globals, tables, memories and segments, at the offsets in its layout (see module.h). */
#pragma once

#include "runtime/exec/module.h"
#include "runtime/heap/root_set.h"

#include <stdatomic.h>

/* The limits are those of the JavaScript API. */
enum { MEMORY_PAGE_SHIFT = 16, MEMORY_MAX_PAGES = 1 << 18, TABLE_SIZE_LIMIT = 10000000 };

/* A 32-bit memory is followed by guard pages as far as this, so no index and offset can reach past them. */
#define MEMORY32_RESERVATION (8 * GIB + 64 * KIB)

struct memory {
    uint8_t *base; /* Never changes. */
    uint64_t size; /* In bytes. */
    uint64_t max_pages;
    bool is_64;
    struct reservation *reservation;
};

struct table {
    gc_ref elements; /* An array of references, at least `size` long. Growth replaces it. */
    uint32_t size;
    uint32_t max_size;
    bool is_64;
};

struct host_state;

struct instance {
    struct module *module;
    struct host_state *host;      /* What host functions keep for this instance, such as its handles. May be NULL. */
    struct host_state *component; /* A component's tasks and resources, or NULL. It is released before `host`. */
    struct instance *next, *previous; /* In the VM's list. */
    struct root_set roots;   /* Its globals, tables and element segments. Enter it before anything writes to them. */
    uint64_t matured_before; /* heap_matured_bytes when it was made. */
};

static inline void *instance_at(const struct instance *instance, uint32_t offset)
{
    return (uint8_t *)instance + offset;
}

static inline struct memory *instance_memory(const struct instance *instance, uint32_t index)
{
    return instance_at(instance, instance->module->memories[index].offset);
}

static inline struct table *instance_table(const struct instance *instance, uint32_t index)
{
    return instance_at(instance, instance->module->tables[index].offset);
}

extern const struct root_set_kind instance_roots;

/* The address of a global's value, which is not to be written if the global is immutable. */
void *instance_global(const struct instance *instance, uint32_t index);

bool *instance_dropped_flag(const struct instance *instance, uint32_t index);
/* Empty once it has been dropped. */
struct bytes instance_data_segment(const struct instance *instance, uint32_t index);
void instance_drop_data_segment(struct instance *instance, uint32_t index);
/* A root that holds an array of references, or null for a segment that is empty or dropped. */
gc_ref *instance_element_segment(const struct instance *instance, uint32_t index);

static inline uint32_t element_segment_length(gc_ref segment)
{
    return ref_is_null(segment) ? 0 : array_length(segment);
}
