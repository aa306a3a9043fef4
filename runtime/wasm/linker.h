/* What the steps of wasm_link share. */
#pragma once

#include "runtime/wasm/group.h"

struct linker {
    const struct wasm_group *group;
    struct arena *arena;
    struct wasm_module *linked;
    struct wasm_member *members;
};

/* Each puts a member's share into the group's arrays, which have room. */
void linker_add_types(struct linker *linker, const struct wasm_member *member);
void linker_add_item(struct linker *linker, const struct wasm_member *member, enum wasm_kind kind, uint32_t own_index);
void linker_add_segments(struct linker *linker, const struct wasm_member *member);
void linker_add_allocations(struct linker *linker, const struct wasm_member *member);

static inline wasm_type relocated_type(const struct wasm_member *member, wasm_type type)
{
    bool is_defined = wasm_is_ref(type) && wasm_heap_is_defined(wasm_heap_type(type));
    return is_defined ? WASM_REF(member->first_type + wasm_heap_type(type), wasm_is_nullable(type)) : type;
}
