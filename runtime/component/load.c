/* Loading a component, and finding what it has. */
#include "runtime/loader/load.h"

#include "runtime/component/link/link.h"
#include "runtime/component/names.h"
#include "runtime/component/run/builtins.h"

struct component_source {
    struct module_source source;
    struct bytes bytes;
    const struct host_world *world;
    unsigned flags;
};

struct loading {
    const struct component_source *source;
    const struct wasm_watchdog *watchdog;
    struct module *module;
    struct arena typing_arena, scratch;
    struct bytes bytes;
    const struct wasm_module *current_module, *linked;
};

bool component_is_binary(struct bytes source)
{
    enum { LAYER_OFFSET = 6, PREAMBLE_SIZE = 8 };
    return source.size >= PREAMBLE_SIZE && memcmp(source.data, WASM_MAGIC, 4) == 0 && source.data[LAYER_OFFSET] == 1;
}

static void load(void *context)
{
    struct loading *loading = context;
    const struct component_source *source = loading->source;
    struct arena *arena = &loading->module->arena;
    loading->typing_arena = loading->scratch = arena_open_beside(arena);
    if (source->bytes.size > WASM_MAX_MODULE_SIZE)
        arena_fail(arena, FAULT_INVALID, "the component is too large (%zu bytes, and the limit is %d)",
                   source->bytes.size, WASM_MAX_MODULE_SIZE);
    struct wasm_summary summary = {0};
    loading->bytes = source->bytes;
    if (source->source.in_place)
        summary = module_source_open_summary(&source->source);
    else
        loading->bytes.data = arena_copy(arena, source->bytes.data, source->bytes.size);
    struct typing *typing = typing_open(&loading->typing_arena, loading->watchdog);
    struct decode_options options = {arena, &loading->scratch, &loading->current_module,
                                     source->flags & COMPONENT_ADMIT_GATED, &summary};
    const struct component_body *body = component_decode(typing, loading->bytes, options);

    struct component *component = ARENA_NEW(arena, struct component);
    component->world = source->world;
    loading->linked = component_link(component, typing, body, arena, &loading->scratch);
    for (uint32_t i = 0; i < component->builtin_count; i++)
        builtin_implement(component->builtins[i]);
    loading->module->component = component;
    loading->module->canon_functions = component->canon_functions;
    loading->module->canon_count = component->canon_count;
    loading->module->host_resolver = &component->resolver;
}

static const struct wasm_module *decode(const struct module_source *source, struct module *module,
                                        const struct wasm_watchdog *watchdog, struct fault *fault)
{
    struct loading loading = {CONTAINER_OF(source, struct component_source, source), watchdog, module};
    bool is_loaded = arena_run(&module->arena, load, &loading, fault);
    if (!is_loaded && loading.current_module && (fault->kind == FAULT_MALFORMED || fault->kind == FAULT_INVALID))
        fault_prefix(fault,
                     "in the core module at offset 0x%tx: ", loading.current_module->bytes.data - loading.bytes.data);
    arena_close(&loading.typing_arena);
    arena_close(&loading.scratch);
    return is_loaded ? loading.linked : NULL;
}

struct module *component_load(struct thread *thread, struct bytes source, const struct host_world *world,
                              unsigned flags, struct fault *fault)
{
    struct component_source component = {{decode, flags & COMPONENT_DURABLE}, source, world, flags};
    return module_load(thread, &component.source, fault);
}

struct module *component_load_in_place(struct thread *thread, const struct source_in_place *source,
                                       const struct host_world *world, struct fault *fault)
{
    struct component_source component = {{decode, .in_place = source}, source->binary, world};
    return module_load(thread, &component.source, fault);
}

const struct component *module_component(const struct module *module)
{
    return module->component;
}

const struct component_export *component_exports(const struct component *component, uint32_t *count)
{
    *count = component->export_count;
    return component->exports;
}

const struct bytes *component_imports(const struct component *component, uint32_t *count)
{
    *count = component->import_count;
    return component->imports;
}

const struct component_export *component_find_export(const struct component *component, struct bytes instance,
                                                     struct bytes name)
{
    for (uint32_t i = 0; i < component->export_count; i++) {
        const struct component_export *export = &component->exports[i];
        if (bytes_equal(export->name, name) && names_are_compatible(export->instance, instance))
            return export;
    }
    return NULL;
}
