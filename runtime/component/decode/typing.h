/* Making types while a component is loaded, within the limits of bounds.h. Under arena_run. */
#pragma once

#include "base/vector.h"
#include "runtime/component/bounds.h"
#include "runtime/component/type.h"
#include "runtime/wasm/reader.h"
#include "runtime/wasm/registry.h"

/* Columns: name, name in messages. The first five are the kinds of core item, in the order of enum wasm_kind. */
#define SORTS(X)                      \
    X(CORE_FUNCTION, "core function") \
    X(CORE_TABLE, "table")            \
    X(CORE_MEMORY, "memory")          \
    X(CORE_GLOBAL, "global")          \
    X(CORE_TAG, "tag")                \
    X(CORE_TYPE, "core type")         \
    X(CORE_MODULE, "core module")     \
    X(CORE_INSTANCE, "core instance") \
    X(FUNCTION, "function")           \
    X(TYPE, "type")                   \
    X(COMPONENT, "component")         \
    X(INSTANCE, "instance")

enum sort {
#define X(name, text) SORT_##name,
    SORTS(X)
#undef X
        SORT_COUNT
};

const char *sort_name(enum sort sort);

/* The imports or the exports of one component or type. As a binder, it stands for the abstract resources that they
 * introduce. Copies of a type share it. */
struct declarations {
    struct symbols positions; /* Among the members, by name. */
};

/* The identity of a resource, which all names for it share. */
struct abstract_resource {
    uint32_t id;
    const struct declarations *binder;
    bool is_defined_here; /* By a `resource` definition, in the component whose exports bind it. */
};

/* From the id of a type or resource to a pointer. A zeroed map is empty. */
struct id_map {
    struct symbols positions;
    VECTOR(const void *) values;
};

struct typing {
    struct arena *arena;
    const struct wasm_watchdog *watchdog;
    uint64_t work;
    uint32_t last_id;
    const struct component_type *primitives[PRIMITIVE_TYPE_COUNT];

    /* Core types are known by their ids in the registry, which are also their indices in `core_types`. */
    struct wasm_registry registry;
    struct wasm_module core_types;
    uint32_t core_type_capacity;
};

/* `watchdog` may be NULL. */
struct typing *typing_open(struct arena *arena, const struct wasm_watchdog *watchdog);
/* Counts steps against COMPONENT_MAX_WORK. Every loop whose length the component's size does not bound calls it. */
void typing_spend(struct typing *typing, uint64_t steps);

/* A new type like `model`, with these members, which it keeps. */
struct component_type *type_make(struct typing *typing, struct component_type model, struct type_member *members);
const struct component_type *type_of_element(struct typing *typing, enum type_kind kind,
                                             const struct component_type *element);
const struct component_type *type_option(struct typing *typing, const struct component_type *some);
const struct component_type *type_result(struct typing *typing, const struct component_type *ok,
                                         const struct component_type *error);
const struct component_type *type_map(struct typing *typing, const struct component_type *key,
                                      const struct component_type *value);
struct abstract_resource *resource_make(struct typing *typing, const struct declarations *binder);
const struct component_type *type_of_resource(struct typing *typing, const struct abstract_resource *resource);
/* An equal type with an identity of its own, as an import or export of a type introduces. */
const struct component_type *type_alias(struct typing *typing, const struct component_type *type, struct bytes name);

/* An import or export, or NULL. */
const struct type_member *type_find_member(const struct component_type *type, struct bytes name);

/* NULL if it is absent. */
const void *id_map_get(const struct id_map *map, uint32_t id);
/* The first value for an id stays. */
void id_map_put(struct typing *typing, struct id_map *map, uint32_t id, const void *value);
