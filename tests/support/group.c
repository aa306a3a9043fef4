#include "tests/support/group.h"

struct attempt {
    const struct named_group *group;
    struct arena *arena;
    struct arena scratch;
    const struct wasm_module *linked;
};

static void link_members(void *context)
{
    struct attempt *attempt = context;
    const struct named_group *named = attempt->group;
    attempt->scratch = arena_open_beside(attempt->arena);
    VECTOR(struct wasm_group_export) exports = {0};
    struct symbols names = {0};
    for (uint32_t m = named->members.count; m-- > 0;) {
        const struct wasm_module *own = named->members.items[m].module;
        for (uint32_t i = 0; i < own->export_count; i++) {
            const struct wasm_export *export = &own->exports[i];
            if (symbols_find(&names, export->name))
                continue;
            symbols_add(&names, &attempt->scratch, export->name, m);
            VECTOR_PUSH(&attempt->scratch, &exports, {export->name, export->kind, {m, export->index}});
        }
    }
    struct wasm_group group = {named->members.items, exports.items, named->members.count, exports.count,
                               named->has_calls_between_members};
    attempt->linked = wasm_link(&group, attempt->arena, &attempt->scratch, NULL);
}

static const struct wasm_module *decode(const struct module_source *source, struct module *module,
                                        const struct wasm_watchdog *watchdog, struct fault *fault)
{
    (void)watchdog;
    struct attempt attempt = {CONTAINER_OF(source, struct named_group, source), &module->arena};
    bool linked = arena_run(&module->arena, link_members, &attempt, fault);
    arena_close(&attempt.scratch);
    return linked ? attempt.linked : NULL;
}

uint32_t group_find(const struct named_group *group, struct bytes name)
{
    for (uint32_t i = group->registrations.count; i-- > 0;)
        if (bytes_equal(group->registrations.items[i].name, name))
            return group->registrations.items[i].member;
    return WASM_HOST;
}

static struct wasm_item find_provider(const struct named_group *group, const struct wasm_import *import)
{
    uint32_t member = group_find(group, import->module);
    if (member == WASM_HOST)
        return (struct wasm_item){WASM_HOST};
    const struct wasm_export *export = wasm_find_export(group->members.items[member].module, import->name);
    if (!export || export->kind != import->kind)
        arena_fail(group->arena, FAULT_UNLINKABLE, "%s: \"%s\"", export ? "incompatible import type" : "unknown import",
                   wasm_printable(import->name).text);
    return (struct wasm_item){member, export->index};
}

struct addition {
    struct named_group *group;
    const struct wasm_module *module;
    struct registration registration;
};

static void push_member(void *context)
{
    const struct addition *addition = context;
    struct named_group *group = addition->group;
    struct wasm_item *providers = ARENA_ARRAY(group->arena, struct wasm_item, addition->module->import_count);
    for (uint32_t i = 0; i < addition->module->import_count; i++)
        providers[i] = find_provider(group, &addition->module->imports[i]);
    VECTOR_PUSH(group->arena, &group->members, {.module = addition->module, .providers = providers});
}

bool group_add(struct named_group *group, struct thread *thread, struct bytes source, struct fault *fault)
{
    struct addition addition = {group, wasm_load(group->arena, source, NULL, fault)};
    if (!addition.module || !arena_run(group->arena, push_member, &addition, fault))
        return false;
    group->source.decode = decode;
    struct module *module = module_load(thread, &group->source, fault);
    if (!module) {
        group->members.count--;
        return false;
    }
    if (group->module)
        module_release(group->module);
    group->module = module;
    return true;
}

static void push_registration(void *context)
{
    const struct addition *addition = context;
    VECTOR_PUSH(addition->group->arena, &addition->group->registrations, addition->registration);
}

bool group_register(struct named_group *group, struct bytes name, uint32_t member, struct fault *fault)
{
    struct addition addition = {.group = group, .registration = {name, member}};
    return arena_run(group->arena, push_registration, &addition, fault);
}
