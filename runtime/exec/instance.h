/* The state of one instantiation, which generated code reaches through INSTANCE. After struct instance come the
 * module's globals, tables, memories and segments, at the offsets in its layout (see module.h). */
#pragma once

#include "runtime/heap/object.h"

#include <stdatomic.h>

enum { WASM_PAGE_SHIFT = 16 };

/* A 32-bit memory is followed by guard pages as far as this, so no index and offset can reach past them. */
#define MEMORY32_RESERVATION (8 * GIB + 64 * KIB)

struct memory {
    uint8_t *base; /* Never changes. */
    uint64_t size; /* In bytes. */
    uint64_t max_size;
    struct reservation *reservation;
    const struct wasm_memory *type;
};

struct table {
    gc_ref elements; /* An array of references, at least `size` long. Growth replaces it. */
    uint32_t size;
    const struct wasm_table *type;
    const struct module *module; /* That `type` belongs to. */
};

struct instance {
    struct module *module;
    _Atomic uint32_t references;
    struct instance *next, *previous; /* In the VM's list, for the collector. */
    struct reservation *reservation;  /* That it lies in, just before memory 0, or NULL. */
};

static inline void *instance_at(const struct instance *instance, uint32_t offset)
{
    return (uint8_t *)instance + offset;
}
