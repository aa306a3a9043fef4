/* The custom section "name". */
#include "runtime/wasm/decode.h"

struct naming {
    struct wasm_reader section;
    struct wasm_module *module;
};

/* Reads a map from indices to names into an array of `count` items that lie `stride` bytes apart. */
static void read_name_map(struct wasm_reader *reader, void *items, uint32_t count, size_t stride, size_t name_offset)
{
    for (uint32_t left = reader_count(reader); left > 0; left--) {
        uint32_t index = reader_u32(reader);
        struct bytes name = reader_name(reader);
        if (index < count)
            memcpy((char *)items + index * stride + name_offset, &name, sizeof name);
    }
}

#define READ_NAMES_OF(reader, items, count) \
    read_name_map(reader, items, count, sizeof *(items), offsetof(__typeof__(*(items)), name))

static void check_field_names(struct wasm_reader *reader, struct wasm_module *module)
{
    for (uint32_t left = reader_count(reader); left > 0; left--) {
        struct wasm_defined_type *type = &module->types[reader_index(reader, module->type_count, "type")];
        uint32_t offset = wasm_reader_offset(reader);
        read_name_map(reader, NULL, 0, 0, 0);
        type->field_names = offset;
    }
}

struct bytes wasm_field_name(const struct wasm_module *module, const struct wasm_defined_type *type, uint32_t field)
{
    struct wasm_reader reader = wasm_reader_at(module, type->field_names);
    uint32_t listed = type->field_names ? reader_u32(&reader) : 0;
    /* A longer list is a broken one, and not worth the time. */
    for (uint32_t left = MIN(listed, type->field_count); left > 0; left--) {
        uint32_t index = reader_u32(&reader);
        struct bytes name = reader_bytes(&reader, reader_u32(&reader));
        if (index == field)
            return name;
    }
    return (struct bytes){0};
}

static void read_subsections(void *context)
{
    struct naming *naming = context;
    struct wasm_module *module = naming->module;
    while (reader_left(&naming->section)) {
        uint8_t id = reader_byte(&naming->section);
        struct wasm_reader part = reader_part(&naming->section);
        switch (id) {
        case NAMES_OF_FUNCTIONS: READ_NAMES_OF(&part, module->functions, module->function_count); break;
        case NAMES_OF_TYPES: READ_NAMES_OF(&part, module->types, module->type_count); break;
        case NAMES_OF_TAGS: READ_NAMES_OF(&part, module->tags, module->tag_count); break;
        case NAMES_OF_FIELDS: check_field_names(&part, module); break;
        default: break;
        }
    }
}

bool decode_names(struct wasm_reader section, struct wasm_module *module)
{
    struct naming naming = {section, module};
    struct fault ignored;
    return arena_run(section.escape, read_subsections, &naming, &ignored);
}
