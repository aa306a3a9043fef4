/* Carries out a component's definitions, and those of all that it instantiates. */
#include "runtime/component/link/linker.h"

/* One instantiation of a component. */
struct frame {
    const struct frame *outer; /* In which the component was defined. */
    uint32_t instance, depth;
    const struct bundle *arguments;
    VECTOR(struct item) spaces[SORT_COUNT];
    struct type_bindings bindings;
    struct bundle exports;
};

static struct frame *instantiate(struct linker *linker, struct item component, const struct bundle *arguments,
                                 uint32_t depth);

static void check_limit(const struct linker *linker, uint32_t count, uint32_t limit, const char *items)
{
    if (count > limit)
        arena_fail(linker->arena, FAULT_INVALID, "the component makes more than the limit of %u %s", limit, items);
}

static struct item item_at(const struct frame *frame, enum sort sort, uint32_t index)
{
    return frame->spaces[sort].items[index];
}

static struct item resolve(struct linker *linker, struct frame *frame, const struct reference *reference)
{
    if (reference->sort != SORT_TYPE)
        return item_at(frame, reference->sort, reference->index);
    bool is_resource = reference->type->kind == TYPE_RESOURCE;
    return (struct item){.resource = is_resource ? concrete_type(linker, &frame->bindings, reference->type) : NULL};
}

static const struct bundle *make_bundle(struct linker *linker, struct frame *frame, const struct definition *definition)
{
    struct bundle *bundle = ARENA_NEW(linker->arena, struct bundle);
    for (uint32_t i = 0; i < definition->reference_count; i++)
        bundle_add(linker, bundle, definition->references[i].name, resolve(linker, frame, &definition->references[i]));
    return bundle;
}

/* The abstract resources in the type of a new item stand for what the item has in their places. */
static void bind_resources(struct linker *linker, struct frame *frame, enum sort sort,
                           const struct component_type *type, struct item item)
{
    if (type->kind == TYPE_RESOURCE)
        id_map_put(linker->typing, &frame->bindings.resources, type->abstract->id, item.resource);
    if (sort != SORT_INSTANCE || !(type->traits & HAS_RESOURCES))
        return;
    for (const struct type_member *member = type->members; member < type->members + type->count; member++)
        bind_resources(linker, frame, member->sort, member->type, bundle_get(linker, item.bundle, member->name));
}

static struct item export_of(struct linker *linker, struct item instance, struct bytes name)
{
    if (instance.bundle)
        return bundle_get(linker, instance.bundle, name);
    typing_spend(linker->typing, 1 + name.size / 64);
    uint32_t member = instance.core.member;
    return (struct item){.core = {member, wasm_find_export(linker->members.items[member].module, name)->index}};
}

static struct item instantiate_core(struct linker *linker, const struct wasm_module *module,
                                    const struct bundle *arguments)
{
    check_limit(linker, linker->members.count, COMPONENT_MAX_INSTANCES, "core instances");
    struct wasm_item *providers = ARENA_ARRAY(linker->arena, struct wasm_item, module->import_count);
    for (uint32_t i = 0; i < module->import_count; i++) {
        const struct wasm_import *import = &module->imports[i];
        providers[i] = export_of(linker, bundle_get(linker, arguments, import->module), import->name).core;
    }
    VECTOR_PUSH(linker->arena, &linker->members, {.module = module, .providers = providers});
    return (struct item){.core = {.member = linker->members.count - 1}};
}

/* Turns an index in one of the frame's core spaces into the group's. */
static void relocate(struct linker *linker, const struct frame *frame, enum wasm_kind kind, uint32_t *index)
{
    if (*index != CANON_NONE)
        relocation_add(linker, index, kind, item_at(frame, (enum sort)kind, *index).core);
}

static void link_options(struct linker *linker, const struct frame *frame, struct canon_options *options)
{
    options->instance = frame->instance;
    relocate(linker, frame, WASM_KIND_MEMORY, &options->memory);
    relocate(linker, frame, WASM_KIND_FUNCTION, &options->realloc);
    relocate(linker, frame, WASM_KIND_FUNCTION, &options->post_return);
    relocate(linker, frame, WASM_KIND_FUNCTION, &options->callback);
}

static const struct component_function *lift(struct linker *linker, struct frame *frame, const struct canon *canon)
{
    typing_spend(linker->typing, sizeof(struct component_function) / 8);
    struct component_function *function = ARENA_NEW(linker->lasting, struct component_function);
    *function = (struct component_function){
        .type = concrete_type(linker, &frame->bindings, canon->type), .core = canon->index, .options = canon->options};
    relocate(linker, frame, WASM_KIND_FUNCTION, &function->core);
    link_options(linker, frame, &function->options);
    return function;
}

static struct item add_builtin(struct linker *linker, struct frame *frame, const struct canon *canon)
{
    struct builtin *builtin = builtin_add(linker, *canon);
    builtin->canon.type = concrete_type(linker, &frame->bindings, canon->type);
    link_options(linker, frame, &builtin->canon.options);
    if (canon->opcode == CANON_LOWER)
        builtin->callee = item_at(frame, SORT_FUNCTION, canon->index).function;
    bool is_plain =
        canon->opcode == CANON_LOWER ? !canon->type->is_async : canon_forms[canon->opcode].traits & TAKES_RESOURCE;
    linker->instances.items[frame->instance].needs_tasks |= !is_plain;
    return (struct item){.core = {ADAPTER_MEMBER, linker->builtins.count - 1}};
}

/* A destructor is called as a lifted func(representation: u32). */
static void add_resource(struct linker *linker, struct frame *frame, const struct definition *definition)
{
    struct resource_definition *resource = define_resource(linker, &frame->bindings, definition->type, frame->instance);
    number_resource(linker, resource);
    if (definition->index == CANON_NONE)
        return;
    struct type_member *parameter = ARENA_NEW(linker->arena, struct type_member);
    parameter->type = linker->typing->primitives[TYPE_U32];
    const struct component_type *type =
        type_make(linker->typing, (struct component_type){.kind = TYPE_FUNCTION, .count = 1}, parameter);
    resource->destructor = lift(linker, frame, &(struct canon){CANON_LIFT, definition->index, type, CANON_NO_OPTIONS});
}

static struct item instantiate_either(struct linker *linker, struct frame *frame, const struct definition *definition)
{
    const struct bundle *arguments = make_bundle(linker, frame, definition);
    if (definition->sort == SORT_CORE_INSTANCE)
        return instantiate_core(linker, item_at(frame, SORT_CORE_MODULE, definition->index).module, arguments);
    struct item component = item_at(frame, SORT_COMPONENT, definition->index);
    return (struct item){.bundle = &instantiate(linker, component, arguments, frame->depth + 1)->exports};
}

static struct item outer_item(const struct frame *frame, const struct definition *definition)
{
    for (uint32_t i = 0; i < definition->levels; i++)
        frame = frame->outer;
    return item_at(frame, definition->sort, definition->index);
}

static struct item evaluate(struct linker *linker, struct frame *frame, const struct definition *definition)
{
    switch (definition->kind) {
    case DEFINE_CORE_MODULE: return (struct item){.module = definition->module};
    case DEFINE_COMPONENT: return (struct item){.closure = {definition->body, frame}};
    case DEFINE_RESOURCE:
        add_resource(linker, frame, definition);
        return (struct item){.resource = concrete_type(linker, &frame->bindings, definition->type)};
    case DEFINE_CANON:
        if (definition->canon->opcode == CANON_LIFT)
            return (struct item){.function = lift(linker, frame, definition->canon)};
        return add_builtin(linker, frame, definition->canon);
    case DEFINE_INSTANTIATE: return instantiate_either(linker, frame, definition);
    case DEFINE_BUNDLE: return (struct item){.bundle = make_bundle(linker, frame, definition)};
    case DEFINE_EXPORT_ALIAS: {
        enum sort space = definition->sort <= SORT_CORE_TAG ? SORT_CORE_INSTANCE : SORT_INSTANCE;
        return export_of(linker, item_at(frame, space, definition->index), definition->name);
    }
    case DEFINE_OUTER_ALIAS: return outer_item(frame, definition);
    case DEFINE_IMPORT: return bundle_get(linker, frame->arguments, definition->name);
    case DEFINE_EXPORT: return resolve(linker, frame, definition->references);
    }
    UNREACHABLE();
}

static struct frame *instantiate(struct linker *linker, struct item component, const struct bundle *arguments,
                                 uint32_t depth)
{
    check_limit(linker, depth, COMPONENT_MAX_NESTING, "levels of nested instances");
    check_limit(linker, linker->instances.count + 1, COMPONENT_MAX_INSTANCES, "component instances");
    struct frame *frame = ARENA_NEW(linker->arena, struct frame);
    *frame = (struct frame){component.closure.frame, linker->instances.count, depth, arguments};
    VECTOR_PUSH(linker->arena, &linker->instances, {0});
    VECTOR_EACH(definition, &component.closure.body->definitions) {
        typing_spend(linker->typing, 4);
        struct item item = evaluate(linker, frame, definition);
        if (definition->kind != DEFINE_EXPORT_ALIAS && definition->kind != DEFINE_BUNDLE)
            bind_resources(linker, frame, definition->sort, definition->type, item);
        if (definition->kind == DEFINE_EXPORT)
            bundle_add(linker, &frame->exports, definition->name, item);
        if (definition->sort != SORT_TYPE)
            VECTOR_PUSH(linker->arena, &frame->spaces[definition->sort], item);
    }
    linker->instances.items[frame->instance].last_descendant = linker->instances.count - 1;
    return frame;
}

struct export_list {
    struct linker *linker;
    struct type_bindings *bindings;
    VECTOR(struct component_export) exports;
};

static struct bytes join_names(struct linker *linker, struct bytes outer, struct bytes inner)
{
    if (outer.size == 0)
        return inner;
    typing_spend(linker->typing, (outer.size + inner.size) / 8);
    return bytes_of_string(
        arena_format(linker->lasting, "%.*s#%.*s", (int)outer.size, outer.data, (int)inner.size, inner.data));
}

static void list_exports(struct export_list *list, struct bytes instance, const struct component_type *type,
                         const struct bundle *bundle)
{
    struct linker *linker = list->linker;
    for (uint32_t i = 0; i < type->count; i++) {
        const struct type_member *member = &type->members[i];
        struct item item = bundle_get(linker, bundle, member->name);
        if (member->sort == SORT_INSTANCE)
            list_exports(list, join_names(linker, instance, member->name), member->type, item.bundle);
        else if (member->sort == SORT_FUNCTION)
            VECTOR_PUSH(linker->arena, &list->exports,
                        {instance, member->name, concrete_type(linker, list->bindings, member->type), item.function});
    }
}

void link_flatten(struct linker *linker, const struct component_body *body, const struct bundle *arguments)
{
    struct frame *frame = instantiate(linker, (struct item){.closure = {body}}, arguments, 0);
    struct export_list list = {linker, &frame->bindings};
    list_exports(&list, bytes_of_string(""), body->type->element, &frame->exports);
    struct component *component = linker->component;
    component->exports =
        arena_copy(linker->lasting, list.exports.items, list.exports.count * sizeof *component->exports);
    component->export_count = list.exports.count;
    component->instance_count = linker->instances.count;
}
