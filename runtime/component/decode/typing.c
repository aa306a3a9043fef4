#include "runtime/component/decode/typing.h"

/* Making something takes memory as well as time, so it counts for more than looking at it. */
enum { STEPS_TO_MAKE = 8, STEPS_BETWEEN_POLLS = 1 << 14 };

const char *sort_name(enum sort sort)
{
    static const char *const names[] = {
#define X(name, text) text,
        SORTS(X)
#undef X
    };
    return names[sort];
}

struct typing *typing_open(struct arena *arena, const struct wasm_watchdog *watchdog)
{
    struct typing *typing = ARENA_NEW(arena, struct typing);
    *typing = (struct typing){.arena = arena, .watchdog = watchdog};
    for (int kind = 0; kind < PRIMITIVE_TYPE_COUNT; kind++)
        typing->primitives[kind] = type_of_element(typing, kind, NULL);
    return typing;
}

void typing_spend(struct typing *typing, uint64_t steps)
{
    bool is_due = typing->work % STEPS_BETWEEN_POLLS + steps >= STEPS_BETWEEN_POLLS;
    typing->work += steps;
    if (typing->work > COMPONENT_MAX_WORK)
        arena_fail(typing->arena, FAULT_INVALID,
                   "the component is too complex: checking and linking its types takes more than the limit of %d steps",
                   COMPONENT_MAX_WORK);
    if (is_due)
        wasm_watchdog_check(typing->watchdog, typing->arena);
}

struct component_type *type_make(struct typing *typing, struct component_type model, struct type_member *members)
{
    typing_spend(typing, STEPS_TO_MAKE + 2 * (uint64_t)model.count);
    struct component_type *type = arena_copy(typing->arena, &model, sizeof model);
    type->id = ++typing->last_id;
    type_lay_out(type, members);
    if (type->depth > COMPONENT_MAX_NESTING)
        arena_fail(typing->arena, FAULT_INVALID, "a type is nested more deeply than the limit of %d levels",
                   COMPONENT_MAX_NESTING);
    if (type->weight > COMPONENT_MAX_TYPE_WEIGHT)
        arena_fail(typing->arena, FAULT_INVALID, "a type has more than the limit of %d parts, written out in full",
                   COMPONENT_MAX_TYPE_WEIGHT);
    return type;
}

const struct component_type *type_of_element(struct typing *typing, enum type_kind kind,
                                             const struct component_type *element)
{
    return type_make(typing, (struct component_type){.kind = kind, .element = element}, NULL);
}

static const struct component_type *type_of_pair(struct typing *typing, enum type_kind kind, const char *first_name,
                                                 const struct component_type *first, const char *second_name,
                                                 const struct component_type *second)
{
    struct type_member pair[] = {{.name = bytes_of_string(first_name), .type = first},
                                 {.name = bytes_of_string(second_name), .type = second}};
    return type_make(typing, (struct component_type){.kind = kind, .count = 2},
                     arena_copy(typing->arena, pair, sizeof pair));
}

const struct component_type *type_option(struct typing *typing, const struct component_type *some)
{
    return type_of_pair(typing, TYPE_OPTION, "none", NULL, "some", some);
}

const struct component_type *type_result(struct typing *typing, const struct component_type *ok,
                                         const struct component_type *error)
{
    return type_of_pair(typing, TYPE_RESULT, "ok", ok, "err", error);
}

const struct component_type *type_map(struct typing *typing, const struct component_type *key,
                                      const struct component_type *value)
{
    return type_of_element(typing, TYPE_MAP, type_of_pair(typing, TYPE_TUPLE, "", key, "", value));
}

struct abstract_resource *resource_make(struct typing *typing, const struct declarations *binder)
{
    struct abstract_resource *resource = ARENA_NEW(typing->arena, struct abstract_resource);
    *resource = (struct abstract_resource){.id = ++typing->last_id, .binder = binder};
    return resource;
}

const struct component_type *type_of_resource(struct typing *typing, const struct abstract_resource *resource)
{
    return type_make(typing, (struct component_type){.kind = TYPE_RESOURCE, .abstract = resource}, NULL);
}

const struct component_type *type_alias(struct typing *typing, const struct component_type *type, struct bytes name)
{
    typing_spend(typing, STEPS_TO_MAKE);
    struct component_type *alias = arena_copy(typing->arena, type, sizeof *type);
    alias->id = ++typing->last_id;
    alias->name = name;
    return alias;
}

const struct type_member *type_find_member(const struct component_type *type, struct bytes name)
{
    const struct symbol *symbol = symbols_find(&type->declarations->positions, name);
    return symbol ? &type->members[symbol->value] : NULL;
}

const void *id_map_get(const struct id_map *map, uint32_t id)
{
    const struct symbol *symbol = symbols_find(&map->positions, (struct bytes){(const uint8_t *)&id, sizeof id});
    return symbol ? map->values.items[symbol->value] : NULL;
}

void id_map_put(struct typing *typing, struct id_map *map, uint32_t id, const void *value)
{
    if (id_map_get(map, id))
        return;
    typing_spend(typing, STEPS_TO_MAKE);
    struct bytes key = {arena_copy(typing->arena, &id, sizeof id), sizeof id};
    symbols_add(&map->positions, typing->arena, key, map->values.count);
    VECTOR_PUSH(typing->arena, &map->values, value);
}
