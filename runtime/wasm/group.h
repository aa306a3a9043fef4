/* Sealed groups: static linking of modules that import from one another into one module.
 *
 * The group has one numbering of types and one index space of each kind, in which an import and what provides it are
 * the same index. So a call between members is a direct call, and the rest of the engine sees a single module. Linking
 * takes time in step with the number of items. It neither copies nor validates code again. */
#pragma once

#include "runtime/wasm/module.h"

/* An item of a member, by the member's own index for it. */
struct wasm_item {
    uint32_t member, index;
};

/* As a provider's member: the import stays an import of the group, under its own names. */
#define WASM_HOST WASM_NO_INDEX

/* One instantiation of a module. The same module may be several members. */
struct wasm_group_member {
    const struct wasm_module *module; /* Not a group. It outlives the result, as do all names here. */
    struct bytes name;                /* For backtraces. It may be empty. */
    /* For each of the module's imports. That may be any item of an earlier member. It may also be what a later member
     * defines, except for an immutable global. */
    const struct wasm_item *providers;
};

struct wasm_group_export {
    struct bytes name;
    enum wasm_kind kind;
    struct wasm_item item;
};

/* An instance gets all members' memories, tables and globals first. Then each member in turn has its segments applied
 * and its start function called. */
struct wasm_group {
    const struct wasm_group_member *members; /* At least one. */
    const struct wasm_group_export *exports; /* With distinct names. */
    uint32_t member_count, export_count;
    bool has_calls_between_members; /* The embedder may call into an instance before all have had their turn. */
};

/* Under arena_run. The result lives in `arena`, and `scratch` is open beside it. An import of the wrong type is
 * FAULT_UNLINKABLE, and a group that passes a limit in bounds.h is FAULT_INVALID. `watchdog` may be NULL. */
const struct wasm_module *wasm_link(const struct wasm_group *group, struct arena *arena, struct arena *scratch,
                                    const struct wasm_watchdog *watchdog);
