/* Builds a sealed group from modules that import from one another by name, as scripts' modules do. */
#pragma once

#include "runtime/loader/load.h"
#include "runtime/wasm/group.h"

struct registration {
    struct bytes name;
    uint32_t member;
};

/* Zeroed but for `arena`, it is empty. The arena outlives the VM. */
struct named_group {
    struct module_source source;
    struct arena *arena;
    bool has_calls_between_members;
    VECTOR(struct wasm_group_member) members;
    VECTOR(struct registration) registrations;
    struct module *module; /* All members so far, loaded. It has their exports, and a later one hides an earlier. */
};

/* Adds a member and loads the group anew. An import from a name that is not registered is left to the host. If this
 * fails, the group is as it was. */
MUST_CHECK bool group_add(struct named_group *group, struct thread *thread, struct bytes source, struct fault *fault);
/* Later members import from this one under `name`. */
MUST_CHECK bool group_register(struct named_group *group, struct bytes name, uint32_t member, struct fault *fault);
/* WASM_HOST if nothing is registered under that name. */
uint32_t group_find(const struct named_group *group, struct bytes name);
