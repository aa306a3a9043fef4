#include "runtime/wasm/module.h"

#include "runtime/wasm/reader.h"

#include <stdio.h>

void wasm_watchdog_check(const struct wasm_watchdog *watchdog, struct arena *escape)
{
    struct fault fault;
    if (watchdog && !watchdog->poll(watchdog->context, &fault))
        arena_fail(escape, fault.kind, "%s", fault.message);
}

const struct wasm_member *wasm_member_at(const struct wasm_module *module, uint32_t offset)
{
    uint32_t low = 0, high = module->member_count - 1;
    while (low < high) {
        uint32_t middle = high - (high - low) / 2;
        if (module->members[middle].first_offset <= offset)
            low = middle;
        else
            high = middle - 1;
    }
    return &module->members[low];
}

uint32_t wasm_item_count(const struct wasm_module *module, enum wasm_kind kind)
{
    const uint32_t counts[] = {module->function_count, module->table_count, module->memory_count, module->global_count,
                               module->tag_count};
    return counts[kind];
}

uint32_t wasm_imported_count(const struct wasm_module *module, enum wasm_kind kind)
{
    const uint32_t counts[] = {module->imported_functions, module->imported_tables, module->imported_memories,
                               module->imported_globals, module->imported_tags};
    return counts[kind];
}

const struct wasm_export *wasm_find_export(const struct wasm_module *module, struct bytes name)
{
    const struct symbol *symbol = symbols_find(&module->export_names, name);
    return symbol ? &module->exports[symbol->value] : NULL;
}

void wasm_local_types(const struct wasm_module *module, uint32_t function, wasm_type *types)
{
    const struct wasm_signature *signature = wasm_function_signature(module, function);
    for (uint32_t i = 0; i < signature->parameter_count; i++)
        *types++ = signature->parameters[i];
    struct wasm_reader reader = wasm_reader_at(module, module->functions[function].locals_offset);
    for (uint32_t runs = reader_u32(&reader); runs > 0; runs--) {
        uint32_t count = reader_u32(&reader);
        for (wasm_type type = reader_value_type(&reader); count > 0; count--)
            *types++ = type;
    }
}

const char *wasm_kind_name(enum wasm_kind kind)
{
    static const char *const names[] = {
        [WASM_KIND_FUNCTION] = "function", [WASM_KIND_TABLE] = "table", [WASM_KIND_MEMORY] = "memory",
        [WASM_KIND_GLOBAL] = "global",     [WASM_KIND_TAG] = "tag",
    };
    return names[kind];
}

struct wasm_place wasm_place_of(const struct wasm_module *module, uint32_t offset)
{
    if (wasm_is_group(module)) {
        const struct wasm_member *member = wasm_member_at(module, offset);
        module = member->module;
        offset -= member->first_offset;
    }
    struct wasm_place place;
    if (module->position_run_count) {
        struct wasm_position position = wasm_positions_find(module->position_runs, module->position_run_count, offset);
        snprintf(place.text, sizeof place.text, "line %u, column %u", position.line, position.column);
    } else {
        snprintf(place.text, sizeof place.text, "offset 0x%x", offset);
    }
    return place;
}

struct wasm_printable wasm_printable(struct bytes name)
{
    struct wasm_printable printable = {{0}};
    char *at = printable.text, *end = at + sizeof printable.text - sizeof "\\00...";
    size_t i = 0;
    for (; i < name.size && at <= end; i++) {
        uint8_t byte = name.data[i];
        at += snprintf(at, sizeof "\\00", byte >= ' ' && byte <= '~' ? "%c" : "\\%02x", byte);
    }
    if (i < name.size)
        memcpy(at, "...", sizeof "...");
    return printable;
}
