/* Links a group: numbers its members' items, and binds each import to what provides it. */
#include "runtime/wasm/linker.h"
#include "runtime/wasm/registry.h"

/* Numbering. */

/* Adds `count` to a total of the group's, and returns what it was before. */
static uint32_t claim(struct linker *linker, uint32_t *total, uint64_t count, uint32_t limit, const char *items)
{
    if (*total + count > limit)
        arena_fail(linker->arena, FAULT_INVALID, "too many %s in all modules together (the limit is %u)", items, limit);
    *total += count;
    return *total - count;
}

static uint32_t claim_items(struct linker *linker, enum wasm_kind kind, uint32_t count)
{
    struct wasm_module *linked = linker->linked;
    switch (kind) {
    case WASM_KIND_FUNCTION: return claim(linker, &linked->function_count, count, WASM_MAX_FUNCTIONS, "functions");
    case WASM_KIND_TABLE: return claim(linker, &linked->table_count, count, WASM_MAX_TABLES, "tables");
    case WASM_KIND_MEMORY: return claim(linker, &linked->memory_count, count, WASM_MAX_MEMORIES, "memories");
    case WASM_KIND_GLOBAL: return claim(linker, &linked->global_count, count, WASM_MAX_GLOBALS, "globals");
    case WASM_KIND_TAG: return claim(linker, &linked->tag_count, count, WASM_MAX_TAGS, "tags");
    }
    UNREACHABLE();
}

/* Refuses a group that is too large before anything in step with its size is done. */
static void place_members(struct linker *linker)
{
    struct wasm_module *linked = linker->linked;
    uint32_t size = 0, imports = 0, allocations = 0;
    claim(linker, &linked->member_count, linker->group->member_count, WASM_MAX_MEMBERS, "instances");
    linked->members = linker->members = ARENA_ARRAY(linker->arena, struct wasm_member, linked->member_count);
    for (uint32_t m = 0; m < linked->member_count; m++) {
        struct wasm_member *member = &linker->members[m];
        const struct wasm_module *own = member->module = linker->group->members[m].module;
        member->name = linker->group->members[m].name;
        member->first_offset = claim(linker, &size, own->bytes.size, WASM_MAX_MODULE_SIZE, "bytes");
        member->first_type = claim(linker, &linked->type_count, own->type_count, WASM_MAX_TYPES, "types");
        member->first_data = claim(linker, &linked->data_count, own->data_count, WASM_MAX_GROUP_DATA, "data segments");
        member->first_element =
            claim(linker, &linked->element_count, own->element_count, WASM_MAX_ELEMENT_SEGMENTS, "element segments");
        claim(linker, &imports, own->import_count, WASM_MAX_IMPORTS, "imports");
        allocations += own->allocation_count;
    }
    linked->bytes.size = size;
    linked->imports = ARENA_ARRAY(linker->arena, struct wasm_import, imports);
    linked->allocations = arena_alloc_apart(linker->arena, allocations * sizeof(struct wasm_allocation));
}

static uint32_t *indices_of(struct linker *linker, uint32_t m, enum wasm_kind kind)
{
    return (uint32_t *)linker->members[m].indices[kind];
}

static bool is_from_host(const struct linker *linker, uint32_t m, uint32_t import)
{
    return linker->group->members[m].providers[import].member == WASM_HOST;
}

static void number_host_imports(struct linker *linker, uint32_t m)
{
    struct wasm_module *linked = linker->linked;
    const struct wasm_module *own = linker->members[m].module;
    for (enum wasm_kind kind = 0; kind <= WASM_KIND_TAG; kind++)
        linker->members[m].indices[kind] = ARENA_ARRAY(linker->arena, uint32_t, wasm_item_count(own, kind));
    for (uint32_t i = 0; i < own->import_count; i++) {
        struct wasm_import import = own->imports[i];
        uint32_t *index = &indices_of(linker, m, import.kind)[import.index];
        *index = is_from_host(linker, m, i) ? claim_items(linker, import.kind, 1) : WASM_NO_INDEX;
        import.index = *index;
        if (is_from_host(linker, m, i))
            linked->imports[linked->import_count++] = import;
    }
}

static void number_definitions(struct linker *linker, uint32_t m, enum wasm_kind kind)
{
    const struct wasm_module *own = linker->members[m].module;
    uint32_t first = wasm_imported_count(own, kind), end = wasm_item_count(own, kind);
    uint32_t next = claim_items(linker, kind, end - first);
    for (uint32_t i = first; i < end; i++)
        indices_of(linker, m, kind)[i] = next++;
}

static _Noreturn void fail_on_import(struct linker *linker, const char *problem, const struct wasm_import *import)
{
    arena_fail(linker->arena, FAULT_UNLINKABLE, "%s: %s \"%s\" \"%s\"", problem, wasm_kind_name(import->kind),
               wasm_printable(import->module).text, wasm_printable(import->name).text);
}

/* Constant expressions are evaluated in order, so they cannot use a later member's global. */
static void number_provided_imports(struct linker *linker, uint32_t m)
{
    const struct wasm_module *own = linker->members[m].module;
    for (uint32_t i = 0; i < own->import_count; i++) {
        if (is_from_host(linker, m, i))
            continue;
        const struct wasm_import *import = &own->imports[i];
        struct wasm_item provider = linker->group->members[m].providers[i];
        uint32_t index = indices_of(linker, provider.member, import->kind)[provider.index];
        bool is_constant = import->kind == WASM_KIND_GLOBAL && !own->globals[import->index].is_mutable;
        if (index == WASM_NO_INDEX || (is_constant && provider.member >= m))
            fail_on_import(linker, "an import is used before it is defined", import);
        indices_of(linker, m, import->kind)[import->index] = index;
    }
}

/* Imports come first in each space. */
static void number_items(struct linker *linker)
{
    struct wasm_module *linked = linker->linked;
    for (uint32_t m = 0; m < linked->member_count; m++)
        number_host_imports(linker, m);
    linked->imported_functions = linked->function_count;
    linked->imported_tables = linked->table_count;
    linked->imported_memories = linked->memory_count;
    linked->imported_globals = linked->global_count;
    linked->imported_tags = linked->tag_count;
    for (uint32_t m = 0; m < linked->member_count; m++)
        for (enum wasm_kind kind = 0; kind <= WASM_KIND_TAG; kind++)
            number_definitions(linker, m, kind);
    for (uint32_t m = 0; m < linked->member_count; m++)
        number_provided_imports(linker, m);
}

/* Copying. */

static void allocate_arrays(struct arena *arena, struct wasm_module *linked)
{
    linked->types = ARENA_ARRAY(arena, struct wasm_defined_type, linked->type_count);
    linked->functions = ARENA_ARRAY(arena, struct wasm_function, linked->function_count);
    linked->tables = ARENA_ARRAY(arena, struct wasm_table, linked->table_count);
    linked->memories = ARENA_ARRAY(arena, struct wasm_memory, linked->memory_count);
    linked->globals = ARENA_ARRAY(arena, struct wasm_global, linked->global_count);
    linked->tags = ARENA_ARRAY(arena, struct wasm_tag, linked->tag_count);
    linked->elements = ARENA_ARRAY(arena, struct wasm_element_segment, linked->element_count);
    linked->data = ARENA_ARRAY(arena, struct wasm_data_segment, linked->data_count);
}

/* A member's exports are not the group's, but they still name its functions. */
static void name_exported_functions(struct wasm_module *linked, const struct wasm_member *member)
{
    const struct wasm_module *own = member->module;
    for (uint32_t i = 0; i < own->export_count; i++) {
        const struct wasm_export *export = &own->exports[i];
        if (export->kind != WASM_KIND_FUNCTION || export->index < own->imported_functions)
            continue;
        struct wasm_function *function = &linked->functions[member->indices[WASM_KIND_FUNCTION][export->index]];
        function->name = function->name.size ? function->name : export->name;
    }
}

static void add_member(struct linker *linker, uint32_t m)
{
    struct wasm_member *member = &linker->members[m];
    const struct wasm_module *own = member->module;
    linker_add_types(linker, member);
    for (uint32_t i = 0; i < own->import_count; i++)
        if (is_from_host(linker, m, i))
            linker_add_item(linker, member, own->imports[i].kind, own->imports[i].index);
    for (enum wasm_kind kind = 0; kind <= WASM_KIND_TAG; kind++)
        for (uint32_t i = wasm_imported_count(own, kind); i < wasm_item_count(own, kind); i++)
            linker_add_item(linker, member, kind, i);
    name_exported_functions(linker->linked, member);
    linker_add_segments(linker, member);
    linker_add_allocations(linker, member);
    uint32_t start = own->members[0].start;
    member->start = start == WASM_NO_INDEX ? start : member->indices[WASM_KIND_FUNCTION][start];
}

static void point_functions_at_imports(struct wasm_module *linked)
{
    for (uint32_t i = 0; i < linked->import_count; i++)
        if (linked->imports[i].kind == WASM_KIND_FUNCTION)
            linked->functions[linked->imports[i].index].import = i;
}

static void add_exports(struct linker *linker)
{
    struct wasm_module *linked = linker->linked;
    claim(linker, &linked->export_count, linker->group->export_count, WASM_MAX_EXPORTS, "exports");
    linked->exports = ARENA_ARRAY(linker->arena, struct wasm_export, linked->export_count);
    for (uint32_t i = 0; i < linked->export_count; i++) {
        const struct wasm_group_export *export = &linker->group->exports[i];
        uint32_t index = indices_of(linker, export->item.member, export->kind)[export->item.index];
        linked->exports[i] = (struct wasm_export){export->name, export->kind, index};
        symbols_add(&linked->export_names, linker->arena, export->name, i);
        if (export->kind == WASM_KIND_FUNCTION)
            linked->functions[index].is_referenced = true;
    }
}

/* Binding. Each of these says whether the item has the import's type, and passes on what the importer does to it. */

static bool is_same_type(const struct wasm_module *linked, wasm_type left, wasm_type right)
{
    return wasm_is_subtype(linked, left, right) && wasm_is_subtype(linked, right, left);
}

static bool bind_limits(struct wasm_member *member, struct wasm_limits given, struct wasm_limits wanted)
{
    member->needs_growth |= given.minimum < wanted.minimum;
    return given.is_64 == wanted.is_64 && given.is_shared == wanted.is_shared && given.maximum >= wanted.minimum &&
           (!wanted.has_maximum || (given.has_maximum && given.maximum <= wanted.maximum));
}

static bool bind_function(const struct wasm_module *linked, const struct wasm_member *member,
                          struct wasm_function *given, const struct wasm_function *wanted)
{
    given->is_referenced |= wanted->is_referenced;
    return wasm_heap_is_subtype(linked, given->type_index, member->first_type + wanted->type_index);
}

static bool bind_table(const struct wasm_module *linked, struct wasm_member *member, struct wasm_table *given,
                       const struct wasm_table *wanted)
{
    given->is_written |= wanted->is_written;
    return is_same_type(linked, given->type, relocated_type(member, wanted->type)) &&
           bind_limits(member, given->limits, wanted->limits);
}

static bool bind_global(const struct wasm_module *linked, const struct wasm_member *member, struct wasm_global *given,
                        const struct wasm_global *wanted)
{
    given->is_written |= wanted->is_written;
    return given->is_mutable == wanted->is_mutable && (given->is_mutable ? is_same_type : wasm_is_subtype)(
                                                          linked, given->type, relocated_type(member, wanted->type));
}

static bool bind_import(struct wasm_module *linked, struct wasm_member *member, const struct wasm_import *import)
{
    const struct wasm_module *own = member->module;
    uint32_t given = member->indices[import->kind][import->index], wanted = import->index;
    switch (import->kind) {
    case WASM_KIND_FUNCTION: return bind_function(linked, member, &linked->functions[given], &own->functions[wanted]);
    case WASM_KIND_TABLE: return bind_table(linked, member, &linked->tables[given], &own->tables[wanted]);
    case WASM_KIND_MEMORY: return bind_limits(member, linked->memories[given].limits, own->memories[wanted].limits);
    case WASM_KIND_GLOBAL: return bind_global(linked, member, &linked->globals[given], &own->globals[wanted]);
    case WASM_KIND_TAG:
        return linked->types[linked->tags[given].type_index].canonical ==
               linked->types[member->first_type + own->tags[wanted].type_index].canonical;
    }
    UNREACHABLE();
}

static void bind_imports(struct linker *linker, struct wasm_member *member)
{
    for (uint32_t i = 0; i < member->module->import_count; i++)
        if (!bind_import(linker->linked, member, &member->module->imports[i]))
            fail_on_import(linker, "incompatible import type", &member->module->imports[i]);
}

/* A table that a later member fills, as toolchains do with a shim's, is constant unless code can see it before. */
static void find_tables_filled_late(struct linker *linker)
{
    struct wasm_module *linked = linker->linked;
    uint32_t defined = linked->imported_tables, seen_by_code = 0;
    for (uint32_t m = 0; m < linked->member_count; m++) {
        const struct wasm_member *member = &linker->members[m];
        for (uint32_t i = 0; i < member->module->element_count; i++) {
            const struct wasm_element_segment *segment = &linked->elements[member->first_element + i];
            if (segment->mode == WASM_SEGMENT_ACTIVE && segment->table < seen_by_code)
                linked->tables[segment->table].is_written = true;
        }
        defined += member->module->table_count - member->module->imported_tables;
        if (member->start != WASM_NO_INDEX || linker->group->has_calls_between_members)
            seen_by_code = defined;
    }
}

const struct wasm_module *wasm_link(const struct wasm_group *group, struct arena *arena, struct arena *scratch,
                                    const struct wasm_watchdog *watchdog)
{
    struct linker linker = {.group = group, .arena = arena, .linked = ARENA_NEW(arena, struct wasm_module)};
    place_members(&linker);
    number_items(&linker);
    allocate_arrays(arena, linker.linked);
    for (uint32_t m = 0; m < group->member_count; m++) {
        wasm_watchdog_check(watchdog, arena);
        add_member(&linker, m);
    }
    point_functions_at_imports(linker.linked);
    wasm_find_canonical_types(linker.linked, scratch);
    for (uint32_t m = 0; m < group->member_count; m++)
        bind_imports(&linker, &linker.members[m]);
    find_tables_filled_late(&linker);
    add_exports(&linker);
    return linker.linked;
}
