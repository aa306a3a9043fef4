/* Meets the imports of the outermost component from the host's interfaces. */
#include "runtime/component/decode/subtyping.h"
#include "runtime/component/link/linker.h"
#include "runtime/component/link/wit.h"
#include "runtime/exec/fault_text.h"

struct matcher {
    struct linker *linker;
    struct wit_world world;
    struct type_bindings bindings; /* Of both the component's resources and the host's. */
    struct fault_text message;
    uint32_t problems, listed;
    struct fault why;
    /* The import that is being met. */
    struct bytes import_name;
    struct wit_interface *interface; /* NULL if the host has none. */
    bool has_complained;
};

static void complain(struct matcher *matcher, struct bytes name, const char *mismatch)
{
    struct fault_text *message = &matcher->message;
    if (!matcher->interface && matcher->has_complained)
        return;
    matcher->has_complained = true;
    matcher->problems++;
    if (fault_text_is_full(message))
        return;
    fault_text_add(message, "%s%s: ", matcher->listed++ ? "; " : "",
                   mismatch ? "incompatible import type" : "unknown import");
    fault_text_add_quoted(message, matcher->import_name);
    if (matcher->interface) {
        fault_text_add(message, " ");
        fault_text_add_quoted(message, name);
    }
    if (mismatch)
        fault_text_add(message, " (%.300s)", mismatch);
}

/* The host's resources are defined when they are first met. */
static void define_host_resources(struct matcher *matcher, const struct component_type *type)
{
    typing_spend(matcher->linker->typing, 1);
    if (!type || !(type->traits & HAS_RESOURCES))
        return;
    if (type->kind == TYPE_RESOURCE && !id_map_get(&matcher->bindings.resources, type->abstract->id))
        define_resource(matcher->linker, &matcher->bindings, type, CANON_NONE);
    for (uint32_t i = 0; i < type->count; i++)
        define_host_resources(matcher, type->members[i].type);
    define_host_resources(matcher, type->element);
}

/* Returns the concrete form of the type that is wanted. */
static const struct component_type *compare(struct matcher *matcher, const struct type_member *wanted,
                                            const struct component_type *provided)
{
    struct linker *linker = matcher->linker;
    define_host_resources(matcher, provided);
    provided = concrete_type(linker, &matcher->bindings, provided);
    if (wanted->type->kind == TYPE_RESOURCE && provided->kind == TYPE_RESOURCE)
        id_map_put(linker->typing, &matcher->bindings.resources, wanted->type->abstract->id, provided);
    define_host_resources(matcher, wanted->type);
    const struct component_type *type = concrete_type(linker, &matcher->bindings, wanted->type);
    if (!types_are_equal(type, provided) && !type_matches(linker->typing, wanted->sort, provided, type, &matcher->why))
        complain(matcher, wanted->name, matcher->why.message);
    return type;
}

static struct item meet_type(struct matcher *matcher, const struct type_member *wanted)
{
    const struct component_type *type = wanted->type;
    const struct component_type *provided = matcher->interface ? wit_find_type(matcher->interface, wanted->name) : NULL;
    if (provided && type->kind <= TYPE_RESOURCE)
        return (struct item){.resource = compare(matcher, wanted, provided)};
    /* A type that only equals another needs nothing from the host. */
    if (type->kind != TYPE_RESOURCE)
        return (struct item){0};
    if (!id_map_get(&matcher->bindings.resources, type->abstract->id)) {
        complain(matcher, wanted->name, NULL);
        define_host_resources(matcher, type);
    }
    return (struct item){.resource = concrete_type(matcher->linker, &matcher->bindings, type)};
}

static struct item meet_function(struct matcher *matcher, const struct type_member *wanted)
{
    const struct interface_function *host =
        matcher->interface ? wit_find_function(matcher->interface, wanted->name) : NULL;
    if (!host) {
        complain(matcher, wanted->name, NULL);
        return (struct item){0};
    }
    struct component_function *function = ARENA_NEW(matcher->linker->lasting, struct component_function);
    function->type = compare(matcher, wanted, wit_function_type(&matcher->world, matcher->interface, host));
    function->host = host;
    function->import_name = matcher->import_name;
    return (struct item){.function = function};
}

static struct item meet(struct matcher *matcher, const struct type_member *wanted)
{
    if (wanted->sort == SORT_TYPE) {
        struct item item = meet_type(matcher, wanted);
        if (wanted->type->kind == TYPE_RESOURCE)
            number_resource(matcher->linker, item.resource->resource);
        return item;
    }
    if (wanted->sort == SORT_FUNCTION)
        return meet_function(matcher, wanted);
    if (wanted->sort != SORT_INSTANCE) {
        complain(matcher, wanted->name, NULL);
        return (struct item){0};
    }
    struct bundle *bundle = ARENA_NEW(matcher->linker->arena, struct bundle);
    for (uint32_t i = 0; i < wanted->type->count; i++)
        bundle_add(matcher->linker, bundle, wanted->type->members[i].name, meet(matcher, &wanted->type->members[i]));
    return (struct item){.bundle = bundle};
}

const struct bundle *link_host_imports(struct linker *linker, const struct component_body *body)
{
    struct matcher *matcher = ARENA_NEW(linker->arena, struct matcher);
    matcher->linker = linker;
    matcher->world = (struct wit_world){linker->typing, linker->component->world};
    struct bundle *arguments = ARENA_NEW(linker->arena, struct bundle);
    struct bytes *names = ARENA_ARRAY(linker->lasting, struct bytes, body->type->count);
    linker->component->imports = names;
    VECTOR_EACH(import, &body->definitions) {
        if (import->kind != DEFINE_IMPORT)
            continue;
        matcher->import_name = import->name;
        if (import->sort == SORT_INSTANCE)
            names[linker->component->import_count++] = import->name;
        matcher->interface =
            import->sort == SORT_INSTANCE ? wit_find_interface(&matcher->world, import->interface) : NULL;
        matcher->has_complained = false;
        struct type_member wanted = {.name = import->name, .type = import->type, .sort = import->sort};
        bundle_add(linker, arguments, import->name, meet(matcher, &wanted));
    }
    if (matcher->problems > matcher->listed)
        fault_text_add(&matcher->message, "; and %u more", matcher->problems - matcher->listed);
    if (matcher->problems)
        arena_fail(linker->arena, FAULT_UNLINKABLE, "%s", matcher->message.text);
    return arguments;
}
