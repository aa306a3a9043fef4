/* What saved state calls the parts of a durable module. A name follows from the bytes of the module alone, so it means
 * the same in every release and on every target. */
#pragma once

#include "runtime/exec/module.h"

/* The first index spaces are those of enum wasm_kind. */
enum name_space { NAMES_OF_TYPES = WASM_KIND_COUNT, NAMES_OF_ELEMENTS, NAMES_OF_DATA, NAMES_OF_CONSTANTS };

/* The member that defines an item, or that first imports it from the host, and that member's own index for it. */
struct stable_name {
    uint32_t member, index;
};

/* An instruction that allocates in a constant expression, other than one of a declared segment. */
struct constant_site {
    uint32_t offset;
    gc_ref object; /* Null unless all instances share it. Then its stamp holds its place among the sites. */
};

struct stable_names {
    struct stable_name *items[WASM_KIND_COUNT]; /* By the group's index. NULL for a single module. */
    VECTOR(struct constant_site) constants;     /* In order of offset. */
    uint32_t *first_constants;                  /* For each member, and one past the last. */

    /* The indices of what can differ between instances. */
    VECTOR(uint32_t) globals, tables, elements, data;
};

struct stable_name stable_name_of(const struct module *module, unsigned space, uint32_t index);
/* The group's index, or WASM_NO_INDEX if nothing has the name. */
uint32_t stable_name_find(const struct module *module, unsigned space, struct stable_name name);
/* For a function or a constant. */
struct stable_name stable_name_of_static(const struct module *module, gc_ref object);
