/* The steps that turn a valid module into a struct module. They run under arena_run on the module's arena, in the
 * order given here, and touch nothing in the heap. */
#pragma once

#include "runtime/exec/module.h"

/* A set of the first WASM_TRACKED_FIELDS fields of a struct. */
typedef uint8_t field_set;

struct loader {
    struct module *module;
    const struct wasm_module *wasm;
    struct arena *arena; /* The module's. */
    struct arena scratch;
    const struct wasm_watchdog *watchdog;
    int64_t work_until_poll;

    /* A value is known if it can be computed now and serve all instances. */
    bool *immutable_types;
    bool *known_globals;       /* Whether its first value is. */
    field_set *known_operands; /* For each of wasm->allocations. */

    /* For each canonical type. It has a shape for each combination of values that its folded fields take. */
    field_set *folded_fields;
    uint32_t *variant_counts;
    uint32_t *site_variants; /* For each of wasm->allocations. */
};

/* Fails with a list of all the imports that the host does not provide. The other steps see only imported functions. */
void loader_check_imports(struct loader *loader);
void loader_find_known_values(struct loader *loader);
void loader_choose_folding(struct loader *loader);
void loader_make_shapes(struct loader *loader);
void loader_make_functions(struct loader *loader);
void loader_lay_out_instance(struct loader *loader);
void loader_share_constants(struct loader *loader);
void loader_choose_data_image(struct loader *loader);
void loader_fill_folded_values(struct loader *loader);
void loader_make_stable_names(struct loader *loader);

/* Counts instructions, fields and the like, and now and then asks the watchdog whether to go on. */
void loader_spend(struct loader *loader, uint32_t work);

/* Zeroed static memory that the module owns. */
void *loader_static_alloc(struct loader *loader, size_t size, size_t alignment);
_Noreturn void loader_out_of_memory(struct arena *arena);

static inline bool field_set_has(field_set set, uint32_t field)
{
    return field < WASM_TRACKED_FIELDS && (set >> field & 1);
}

/* Whether the global has one known value for ever. */
static inline bool global_is_constant(const struct loader *loader, uint32_t index)
{
    return loader->known_globals[index] && !loader->wasm->globals[index].is_written;
}

static inline uint32_t canonical_supertype(const struct wasm_module *wasm, uint32_t index)
{
    uint32_t supertype = wasm->types[index].supertype;
    return supertype == WASM_NO_INDEX ? WASM_NO_INDEX : wasm->types[supertype].canonical;
}
