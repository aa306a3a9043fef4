/* What the files of the linker share. It carries out a component's instantiation at load, with symbols in place of
 * run-time objects, and so flattens it to a sealed group of core modules and a list of built-ins. Under arena_run. */
#pragma once

#include "runtime/component/decode/definition.h"
#include "runtime/component/linked.h"
#include "runtime/wasm/group.h"

/* The member of the group that is generated. Until it is, an item of it is known by the number of its built-in. */
enum { ADAPTER_MEMBER = 0 };

/* What an index stands for. A type needs nothing, unless it is a resource. */
struct item {
    union {
        struct wasm_item core; /* Of a core instance that is no bundle, only the member. */
        const struct wasm_module *module;
        const struct component_function *function;
        const struct component_type *resource;
        struct {
            const struct component_body *body;
            const struct frame *frame; /* For its outer aliases. */
        } closure;
    };
    const struct bundle *bundle; /* An instance's exports. */
};

struct bundle {
    struct symbols positions;
    VECTOR(struct item) items;
};

/* What abstract resources stand for, in one instantiation of a component. */
struct type_bindings {
    struct id_map resources, types;
};

/* A place for the group's index of a core item. Until that is known, it holds the number of the relocation. */
struct relocation {
    uint32_t *index;
    enum wasm_kind kind;
    struct wasm_item item;
};

struct component_instance {
    uint32_t last_descendant; /* Instances are numbered in pre-order. */
    bool needs_tasks;         /* It has a built-in that looks at the running task. */
};

struct linker {
    struct typing *typing;
    struct arena *arena;   /* The typing's, for what is needed only here. */
    struct arena *lasting; /* The module's. */
    struct component *component;

    VECTOR(struct wasm_group_member) members;
    VECTOR(struct builtin *) builtins;
    VECTOR(const struct resource_definition *) resources;
    VECTOR(struct relocation) relocations;
    VECTOR(struct component_instance) instances;

    struct id_map closed_types; /* Those without resources are the same under all bindings. */
    struct symbols spellings;
    VECTOR(const struct component_type *) canonical_types;
};

/* linker.c */

void bundle_add(struct linker *linker, struct bundle *bundle, struct bytes name, struct item item);
struct item bundle_get(struct linker *linker, const struct bundle *bundle, struct bytes name);
void relocation_add(struct linker *linker, uint32_t *index, enum wasm_kind kind, struct wasm_item item);
struct builtin *builtin_add(struct linker *linker, struct canon canon);
/* The lasting form of a value, function or resource type, which may be NULL. Its resources are bound. */
const struct component_type *concrete_type(struct linker *linker, struct type_bindings *bindings,
                                           const struct component_type *type);
/* Binds a resource type to a new definition. */
struct resource_definition *define_resource(struct linker *linker, struct type_bindings *bindings,
                                            const struct component_type *type, uint32_t instance);

/* Unless it has a number. */
void number_resource(struct linker *linker, const struct resource_definition *resource);

/* host_imports.c */

/* The arguments of the outermost component. */
const struct bundle *link_host_imports(struct linker *linker, const struct component_body *body);

/* flatten.c */

/* Instantiates the outermost component, and lists its exports. */
void link_flatten(struct linker *linker, const struct component_body *body, const struct bundle *arguments);

/* adapters.c */

/* The text of the adapter module. Fills in its index for each built-in so far, and adds those that it needs itself. */
struct bytes link_generate_adapters(struct linker *linker, uint32_t *indices);
