#include "runtime/component/link/link.h"

#include "runtime/component/link/linker.h"

static const struct host_function *find_builtin(const struct host_resolver *resolver, struct bytes module,
                                                struct bytes name)
{
    (void)name;
    uint32_t number = 0;
    for (size_t i = 0; i < module.size; i++)
        number = number * 10 + (module.data[i] - '0');
    return &CONTAINER_OF(resolver, struct component, resolver)->builtins[number]->host;
}

static bool is_within(const struct linker *linker, uint32_t instance, uint32_t ancestor)
{
    return instance >= ancestor && instance <= linker->instances.items[ancestor].last_descendant;
}

/* All other calls go to instances that were made earlier, so without these none can be entered twice. */
static bool reenters(const struct linker *linker, const struct builtin *builtin)
{
    if (!builtin->callee || builtin->callee->host)
        return false;
    uint32_t caller = builtin->canon.options.instance, callee = builtin->callee->options.instance;
    return is_within(linker, caller, callee) || is_within(linker, callee, caller);
}

static struct wasm_item with_adapter_index(struct wasm_item item, const uint32_t *indices)
{
    return item.member == ADAPTER_MEMBER ? (struct wasm_item){ADAPTER_MEMBER, indices[item.index]} : item;
}

static void add_adapter_module(struct linker *linker)
{
    struct component *component = linker->component;
    component->canon_count = linker->builtins.count;
    uint32_t *indices = component->canon_functions = ARENA_ARRAY(linker->lasting, uint32_t, component->canon_count);
    struct bytes text = link_generate_adapters(linker, indices);
    struct fault *fault = ARENA_NEW(linker->arena, struct fault);
    const struct wasm_module *adapters = wasm_load(linker->lasting, text, linker->typing->watchdog, fault);
    if (!adapters)
        arena_fail(linker->arena, fault->kind, "%s", fault->message);
    linker->members.items[ADAPTER_MEMBER].module = adapters;
    for (uint32_t i = ADAPTER_MEMBER + 1; i < linker->members.count; i++) {
        struct wasm_item *providers = (struct wasm_item *)linker->members.items[i].providers;
        for (uint32_t j = 0; j < linker->members.items[i].module->import_count; j++)
            providers[j] = with_adapter_index(providers[j], indices);
    }
    VECTOR_EACH(relocation, &linker->relocations)
        relocation->item = with_adapter_index(relocation->item, indices);
}

static const struct wasm_module *link_group(struct linker *linker, struct arena *scratch)
{
    struct wasm_group group = {.members = linker->members.items, .member_count = linker->members.count};
    const struct wasm_module *linked = wasm_link(&group, linker->lasting, scratch, linker->typing->watchdog);
    VECTOR_EACH(relocation, &linker->relocations)
        *relocation->index = linked->members[relocation->item.member].indices[relocation->kind][relocation->item.index];
    struct component *component = linker->component;
    const struct wasm_member *adapters = &linked->members[ADAPTER_MEMBER];
    for (uint32_t i = 0; i < SHARED_GLOBAL_COUNT; i++)
        component->globals[i] = adapters->indices[WASM_KIND_GLOBAL][i];
    for (uint32_t i = 0; i < component->canon_count; i++)
        component->canon_functions[i] = adapters->indices[WASM_KIND_FUNCTION][component->canon_functions[i]];
    return linked;
}

const struct wasm_module *component_link(struct component *component, struct typing *typing,
                                         const struct component_body *body, struct arena *arena, struct arena *scratch)
{
    struct linker linker = {.typing = typing, .arena = typing->arena, .lasting = arena, .component = component};
    VECTOR_PUSH(linker.arena, &linker.members, {0});
    link_flatten(&linker, body, link_host_imports(&linker, body));
    VECTOR_EACH(builtin, &linker.builtins)
        (*builtin)->reenters = reenters(&linker, *builtin);
    add_adapter_module(&linker);
    component->resolver.find = find_builtin;
    component->builtin_count = linker.builtins.count;
    component->builtins = arena_copy(arena, linker.builtins.items, linker.builtins.count * sizeof *component->builtins);
    component->resource_count = linker.resources.count;
    component->resources =
        arena_copy(arena, linker.resources.items, linker.resources.count * sizeof *component->resources);
    return link_group(&linker, scratch);
}
