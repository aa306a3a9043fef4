/* A decoded and valid component, as the definitions that an instantiation of it carries out in order. Those of types
 * are left out, apart from resources. */
#pragma once

#include "runtime/component/canon.h"
#include "runtime/component/decode/typing.h"
#include "runtime/wasm/summary.h"

/* An earlier item, under the name that it is passed or exported by. */
struct reference {
    struct bytes name;
    enum sort sort;
    uint32_t index;
    const struct component_type *type;
};

enum definition_kind {
    DEFINE_CORE_MODULE,  /* `module` */
    DEFINE_COMPONENT,    /* `body` */
    DEFINE_RESOURCE,     /* `index` is its destructor, or CANON_NONE. */
    DEFINE_CANON,        /* `canon` */
    DEFINE_INSTANTIATE,  /* `index` is the component or core module, and `references` are its arguments. */
    DEFINE_BUNDLE,       /* An instance that is no more than its `references`. */
    DEFINE_EXPORT_ALIAS, /* The export `name` of the instance at `index`. */
    DEFINE_OUTER_ALIAS,  /* The item at `index`, so many `levels` out. */
    DEFINE_IMPORT,       /* `name`, and `interface` if that differs. */
    DEFINE_EXPORT,       /* `name`, and one of `references`. */
};

struct definition {
    enum definition_kind kind;
    enum sort sort; /* Of the item that it adds. */
    const struct component_type *type;
    uint32_t index, levels;
    struct bytes name;
    union {
        const struct wasm_module *module;
        const struct component_body *body;
        const struct canon *canon;
        struct bytes interface;
        struct {
            const struct reference *references;
            uint32_t reference_count;
        };
    };
};

struct component_body {
    VECTOR(struct definition) definitions;
    const struct component_type *type;
};

struct decode_options {
    struct arena *module_arena;                /* For the core modules, which point into the component's bytes. */
    struct arena *module_scratch;              /* Open beside it, and emptied after each module. */
    const struct wasm_module **current_module; /* Set while one is decoded: offsets in messages count from it. */
    bool admits_gated;                         /* See COMPONENT_ADMIT_GATED. */
    struct wasm_summary *summary;              /* May be NULL. */
};

/* Decodes and validates. Under arena_run; the result lives in the typing's arena.
 */
const struct component_body *component_decode(struct typing *typing, struct bytes binary,
                                              struct decode_options options);
