#include "runtime/wasm/decode.h"

#include "base/vector.h"
#include "runtime/wasm/validate.h"

#include <inttypes.h>

struct decoder {
    struct wasm_module *module;
    struct arena *arena, *scratch;
    const struct wasm_watchdog *watchdog;
    struct wasm_summary *summary;
    struct validator *validator;
    struct wasm_reader reader; /* Of the current section. */
    struct wasm_reader names;
    uint32_t capacities[WASM_KIND_COUNT]; /* Of the index spaces. */
    uint32_t start, body_count, data_count;
    bool has_data_count;
};

/* Index spaces. */

static void *with_room(struct decoder *decoder, enum wasm_kind kind, void *items, uint32_t needed, size_t item_size)
{
    uint32_t *capacity = &decoder->capacities[kind];
    return needed > *capacity ? vector_grow(decoder->arena, items, capacity, needed, item_size) : items;
}

static void make_room(struct decoder *decoder, enum wasm_kind kind, uint32_t extra)
{
    struct wasm_module *module = decoder->module;
#define ROOM(items, count, limit)                                                         \
    reader_check_limit(&decoder->reader, (uint64_t)module->count + extra, limit, #items); \
    module->items = with_room(decoder, kind, module->items, module->count + extra, sizeof *module->items)
    switch (kind) {
    case WASM_KIND_FUNCTION: ROOM(functions, function_count, WASM_MAX_FUNCTIONS); break;
    case WASM_KIND_TABLE: ROOM(tables, table_count, WASM_MAX_TABLES); break;
    case WASM_KIND_MEMORY: ROOM(memories, memory_count, WASM_MAX_MEMORIES); break;
    case WASM_KIND_GLOBAL: ROOM(globals, global_count, WASM_MAX_GLOBALS); break;
    case WASM_KIND_TAG: ROOM(tags, tag_count, WASM_MAX_TAGS); break;
    }
#undef ROOM
}

static uint32_t read_signature_index(struct decoder *decoder)
{
    uint32_t index = reader_index(&decoder->reader, decoder->module->type_count, "type");
    if (decoder->module->types[index].form != WASM_FORM_FUNCTION)
        reader_fail(&decoder->reader, FAULT_INVALID, "type mismatch: type %u is no function type", index);
    return index;
}

struct wasm_limits decode_limits(struct wasm_reader *reader, enum wasm_kind kind)
{
    uint8_t flags = reader_byte(reader);
    if (kind == WASM_KIND_MEMORY && flags < 2 * LIMITS_HAVE_PAGE_SIZE && flags & LIMITS_HAVE_PAGE_SIZE)
        reader_refuse(reader, "malformed limits flags", "the custom page sizes proposal");
    if (flags & ~(LIMITS_HAVE_MAXIMUM | LIMITS_ARE_64 | (kind == WASM_KIND_MEMORY ? LIMITS_ARE_SHARED : 0)))
        reader_fail(reader, FAULT_MALFORMED, "malformed limits flags 0x%02x", flags);

    struct wasm_limits limits = {.has_maximum = flags & LIMITS_HAVE_MAXIMUM,
                                 .is_64 = flags & LIMITS_ARE_64,
                                 .is_shared = flags & LIMITS_ARE_SHARED};
    uint64_t bound = limits.is_64 ? UINT64_MAX : UINT32_MAX;
    if (kind == WASM_KIND_MEMORY)
        bound = bound / WASM_PAGE_SIZE + 1;
    limits.minimum = reader_unsigned(reader, 64);
    limits.maximum = limits.has_maximum ? reader_unsigned(reader, 64) : bound;
    if (limits.minimum > bound || limits.maximum > bound)
        reader_fail(reader, FAULT_INVALID, "%s size must be at most %" PRIu64 "%s", wasm_kind_name(kind), bound,
                    kind == WASM_KIND_MEMORY ? " pages" : "");
    if (limits.minimum > limits.maximum)
        reader_fail(reader, FAULT_INVALID, "size minimum must not be greater than maximum");
    if (limits.is_shared && !limits.has_maximum)
        reader_fail(reader, FAULT_INVALID, "shared memory must have maximum");
    return limits;
}

static void expect_zero(struct wasm_reader *reader, const char *meaning)
{
    if (reader_byte(reader) != 0)
        reader_fail(reader, FAULT_MALFORMED, "malformed %s: zero byte expected", meaning);
}

static uint32_t read_constant(struct decoder *decoder, wasm_type type)
{
    return validate_constant(decoder->validator, &decoder->reader, type);
}

static struct wasm_table read_table(struct decoder *decoder, bool is_import)
{
    struct wasm_reader *reader = &decoder->reader;
    bool has_initializer = !is_import && reader_byte_if(reader, CODE_TABLE_WITH_INITIALIZER);
    if (has_initializer)
        expect_zero(reader, "table");
    struct wasm_table table = {.type = reader_reference_type(reader)};
    table.limits = decode_limits(reader, WASM_KIND_TABLE);
    if (has_initializer)
        table.initializer = read_constant(decoder, table.type);
    else if (!is_import && !wasm_is_nullable(table.type))
        reader_fail(reader, FAULT_INVALID, "type mismatch: a table of %s needs an initial value",
                    wasm_type_name(table.type).text);
    return table;
}

static struct wasm_global read_global(struct decoder *decoder, bool is_import)
{
    struct wasm_global global = {.type = reader_value_type(&decoder->reader)};
    global.is_mutable = reader_mutability(&decoder->reader);
    if (!is_import)
        global.initializer = read_constant(decoder, global.type);
    return global;
}

static struct wasm_tag read_tag(struct decoder *decoder)
{
    expect_zero(&decoder->reader, "tag");
    struct wasm_tag tag = {.type_index = read_signature_index(decoder)};
    if (decoder->module->types[tag.type_index].signature.result_count)
        reader_fail(&decoder->reader, FAULT_INVALID, "non-empty tag result type");
    return tag;
}

/* Adds one item to its space, which has room, and returns its index. */
static uint32_t read_item(struct decoder *decoder, enum wasm_kind kind, uint32_t import)
{
    struct wasm_module *module = decoder->module;
    switch (kind) {
    case WASM_KIND_FUNCTION:
        module->functions[module->function_count].type_index = read_signature_index(decoder);
        module->functions[module->function_count].import = import;
        return module->function_count++;
    case WASM_KIND_TABLE:
        module->tables[module->table_count] = read_table(decoder, import != WASM_NO_INDEX);
        return module->table_count++;
    case WASM_KIND_MEMORY:
        module->memories[module->memory_count].limits = decode_limits(&decoder->reader, kind);
        return module->memory_count++;
    case WASM_KIND_GLOBAL:
        module->globals[module->global_count] = read_global(decoder, import != WASM_NO_INDEX);
        return module->global_count++;
    case WASM_KIND_TAG: module->tags[module->tag_count] = read_tag(decoder); return module->tag_count++;
    }
    UNREACHABLE();
}

static void decode_items(struct decoder *decoder, enum wasm_kind kind)
{
    uint32_t count = reader_count(&decoder->reader);
    make_room(decoder, kind, count);
    while (count--)
        read_item(decoder, kind, WASM_NO_INDEX);
}

/* Imports and exports. */

static enum wasm_kind read_kind(struct wasm_reader *reader, const char *direction)
{
    uint8_t kind = reader_byte(reader);
    if (kind > WASM_KIND_TAG)
        reader_fail(reader, FAULT_MALFORMED, "malformed %s kind 0x%02x", direction, kind);
    return kind;
}

static void decode_imports(struct decoder *decoder)
{
    struct wasm_module *module = decoder->module;
    module->import_count = reader_limited_count(&decoder->reader, 0, WASM_MAX_IMPORTS, "imports");
    module->imports = ARENA_ARRAY(decoder->arena, struct wasm_import, module->import_count);
    for (uint32_t i = 0; i < module->import_count; i++) {
        struct wasm_import *import = &module->imports[i];
        import->module = reader_name(&decoder->reader);
        import->name = reader_name(&decoder->reader);
        import->kind = read_kind(&decoder->reader, "import");
        make_room(decoder, import->kind, 1);
        import->index = read_item(decoder, import->kind, i);
    }
    module->imported_functions = module->function_count;
    module->imported_tables = module->table_count;
    module->imported_memories = module->memory_count;
    module->imported_globals = module->global_count;
    module->imported_tags = module->tag_count;
}

static uint32_t read_function_reference(struct decoder *decoder)
{
    uint32_t index = reader_index(&decoder->reader, decoder->module->function_count, "function");
    decoder->module->functions[index].is_referenced = true;
    return index;
}

static uint32_t read_exported_index(struct decoder *decoder, enum wasm_kind kind)
{
    struct wasm_module *module = decoder->module;
    uint32_t index = reader_index(&decoder->reader, wasm_item_count(module, kind), wasm_kind_name(kind));
    if (kind == WASM_KIND_FUNCTION)
        module->functions[index].is_referenced = true;
    return index;
}

static void decode_exports(struct decoder *decoder)
{
    struct wasm_module *module = decoder->module;
    module->export_count = reader_limited_count(&decoder->reader, 0, WASM_MAX_EXPORTS, "exports");
    module->exports = ARENA_ARRAY(decoder->arena, struct wasm_export, module->export_count);
    for (uint32_t i = 0; i < module->export_count; i++) {
        struct wasm_export *export = &module->exports[i];
        export->name = reader_name(&decoder->reader);
        export->kind = read_kind(&decoder->reader, "export");
        export->index = read_exported_index(decoder, export->kind);
        if (symbols_find(&module->export_names, export->name))
            reader_fail(&decoder->reader, FAULT_INVALID, "duplicate export name \"%s\"",
                        wasm_printable(export->name).text);
        symbols_add(&module->export_names, decoder->arena, export->name, i);
    }
}

static void decode_start(struct decoder *decoder)
{
    struct wasm_module *module = decoder->module;
    decoder->start = reader_index(&decoder->reader, module->function_count, "function");
    const struct wasm_signature *signature = wasm_function_signature(module, decoder->start);
    if (signature->parameter_count || signature->result_count)
        reader_fail(&decoder->reader, FAULT_INVALID, "start function must not have parameters or results");
}

/* Segments. */

static uint32_t read_segment_target(struct wasm_reader *reader, uint32_t flags, uint32_t count, const char *space)
{
    if (flags & SEGMENT_HAS_TARGET)
        return reader_index(reader, count, space);
    if (count == 0)
        reader_fail(reader, FAULT_INVALID, "unknown %s 0", space);
    return 0;
}

static wasm_type read_element_type(struct wasm_reader *reader, uint32_t flags)
{
    bool is_stated = flags & (SEGMENT_IS_INACTIVE | SEGMENT_HAS_TARGET);
    if (flags & SEGMENT_HAS_EXPRESSIONS)
        return is_stated ? reader_reference_type(reader) : WASM_FUNCREF;
    if (is_stated)
        expect_zero(reader, "element kind");
    return wasm_non_null(WASM_FUNCREF);
}

static void read_element_segment(struct decoder *decoder, struct wasm_element_segment *segment)
{
    struct wasm_reader *reader = &decoder->reader;
    const struct wasm_module *module = decoder->module;
    uint32_t flags = reader_u32(reader);
    if (flags >= 2 * SEGMENT_HAS_EXPRESSIONS)
        reader_fail(reader, FAULT_MALFORMED, "malformed elements segment kind %u", flags);
    if (flags & SEGMENT_IS_INACTIVE) {
        segment->mode = flags & SEGMENT_IS_DECLARED ? WASM_SEGMENT_DECLARED : WASM_SEGMENT_PASSIVE;
    } else {
        segment->mode = WASM_SEGMENT_ACTIVE;
        segment->table = read_segment_target(reader, flags, module->table_count, "table");
        segment->position = read_constant(decoder, wasm_address_type(module->tables[segment->table].limits));
    }
    segment->type = read_element_type(reader, flags);
    if (segment->mode == WASM_SEGMENT_ACTIVE &&
        !wasm_is_subtype(module, segment->type, module->tables[segment->table].type))
        reader_fail(reader, FAULT_INVALID, "type mismatch: a segment of %s for a table of %s",
                    wasm_type_name(segment->type).text, wasm_type_name(module->tables[segment->table].type).text);

    segment->has_expressions = flags & SEGMENT_HAS_EXPRESSIONS;
    segment->count = reader_limited_count(reader, 0, WASM_MAX_SEGMENT_ELEMENTS, "elements in a segment");
    uint32_t *items = ARENA_ARRAY(decoder->arena, uint32_t, segment->count);
    for (uint32_t i = 0; i < segment->count; i++)
        items[i] = segment->has_expressions ? read_constant(decoder, segment->type) : read_function_reference(decoder);
    segment->items = items;
}

static void decode_elements(struct decoder *decoder)
{
    struct wasm_module *module = decoder->module;
    uint32_t count = reader_limited_count(&decoder->reader, 0, WASM_MAX_ELEMENT_SEGMENTS, "element segments");
    module->elements = ARENA_ARRAY(decoder->arena, struct wasm_element_segment, count);
    for (; module->element_count < count; module->element_count++)
        read_element_segment(decoder, &module->elements[module->element_count]);
}

static void read_data_segment(struct decoder *decoder, struct wasm_data_segment *segment)
{
    struct wasm_reader *reader = &decoder->reader;
    const struct wasm_module *module = decoder->module;
    uint32_t flags = reader_u32(reader);
    if (flags > SEGMENT_HAS_TARGET)
        reader_fail(reader, FAULT_MALFORMED, "malformed data segment kind %u", flags);
    segment->mode = flags & SEGMENT_IS_INACTIVE ? WASM_SEGMENT_PASSIVE : WASM_SEGMENT_ACTIVE;
    if (segment->mode == WASM_SEGMENT_ACTIVE) {
        segment->memory = read_segment_target(reader, flags, module->memory_count, "memory");
        segment->position = read_constant(decoder, wasm_address_type(module->memories[segment->memory].limits));
    }
    segment->bytes = reader_bytes(reader, reader_count(reader));
}

static void decode_data_count(struct decoder *decoder)
{
    decoder->module->data_count = reader_u32(&decoder->reader);
    decoder->has_data_count = true;
    validator_allow_data(decoder->validator);
}

static void decode_data(struct decoder *decoder)
{
    decoder->data_count = reader_limited_count(&decoder->reader, 0, WASM_MAX_DATA_SEGMENTS, "data segments");
    decoder->module->data = ARENA_ARRAY(decoder->arena, struct wasm_data_segment, decoder->data_count);
    for (uint32_t i = 0; i < decoder->data_count; i++)
        read_data_segment(decoder, &decoder->module->data[i]);
}

/* The module as a whole. */

static void check_body_count(const struct decoder *decoder)
{
    uint32_t declared = decoder->module->function_count - decoder->module->imported_functions;
    if (decoder->body_count != declared)
        reader_fail(&decoder->reader, FAULT_MALFORMED,
                    "function and code section have inconsistent lengths (%u and %u)", declared, decoder->body_count);
}

static void decode_code(struct decoder *decoder)
{
    decoder->body_count = reader_u32(&decoder->reader);
    check_body_count(decoder);
    decode_names(decoder->names, decoder->module);
    for (uint32_t i = decoder->module->imported_functions; i < decoder->module->function_count; i++)
        validate_or_defer(decoder->validator, reader_part(&decoder->reader), i, decoder->summary);
}

static void decode_section(struct decoder *decoder, enum wasm_section id)
{
    switch (id) {
    case SECTION_TYPE:
        decode_types(&decoder->reader, decoder->module, decoder->arena, decoder->scratch, decoder->watchdog);
        break;
    case SECTION_IMPORT: decode_imports(decoder); break;
    case SECTION_FUNCTION: decode_items(decoder, WASM_KIND_FUNCTION); break;
    case SECTION_TABLE: decode_items(decoder, WASM_KIND_TABLE); break;
    case SECTION_MEMORY: decode_items(decoder, WASM_KIND_MEMORY); break;
    case SECTION_TAG: decode_items(decoder, WASM_KIND_TAG); break;
    case SECTION_GLOBAL: decode_items(decoder, WASM_KIND_GLOBAL); break;
    case SECTION_EXPORT: decode_exports(decoder); break;
    case SECTION_START: decode_start(decoder); break;
    case SECTION_ELEMENT: decode_elements(decoder); break;
    case SECTION_DATA_COUNT: decode_data_count(decoder); break;
    case SECTION_CODE: decode_code(decoder); break;
    case SECTION_DATA: decode_data(decoder); break;
    default: return;
    }
    if (reader_left(&decoder->reader))
        reader_fail(&decoder->reader, FAULT_MALFORMED, "section size mismatch: %zu bytes are left over",
                    reader_left(&decoder->reader));
}

static void read_header(struct wasm_reader *reader)
{
    if (memcmp(reader->at, WASM_MAGIC, MIN(reader_left(reader), 4U)) != 0)
        reader_fail(reader, FAULT_MALFORMED,
                    "this is not a WebAssembly module, binary or UTF-8 text: magic header not detected");
    const uint8_t *version = reader_bytes(reader, 8).data + 4;
    if (version[2] == 1 && version[3] == 0)
        reader_fail(reader, FAULT_MALFORMED, "unknown binary version: it is of the component model, not a core module");
    if (memcmp(version, WASM_VERSION, 4) != 0)
        reader_fail(reader, FAULT_MALFORMED, "unknown binary version");
}

/* Checks the ids, order and sizes of the sections first, so that a module that is cut off is refused at once. Returns
 * the section of names, which is empty if there is none. */
static struct wasm_reader read_outline(struct wasm_reader reader)
{
    static const uint8_t order[] = {WASM_SECTION_ORDER};
    struct wasm_reader names = {.module = reader.module, .escape = reader.escape};
    for (size_t next = 0; reader_left(&reader);) {
        uint8_t id = reader_byte(&reader);
        if (id >= SECTION_COUNT)
            reader_fail(&reader, FAULT_MALFORMED, "malformed section id %u", id);
        while (id != SECTION_CUSTOM && next < sizeof order && order[next] != id)
            next++;
        if (id != SECTION_CUSTOM && next++ == sizeof order)
            reader_fail(&reader, FAULT_MALFORMED, "section %u is repeated or out of order", id);
        struct wasm_reader section = reader_part(&reader);
        if (id == SECTION_CUSTOM && bytes_equal(reader_name(&section), bytes_of_string("name")))
            names = section;
    }
    return names;
}

static void finish(struct decoder *decoder)
{
    struct wasm_module *module = decoder->module;
    check_body_count(decoder);
    if (decoder->has_data_count && module->data_count != decoder->data_count)
        reader_fail(&decoder->reader, FAULT_MALFORMED,
                    "data count and data section have inconsistent lengths (%u and %u)", module->data_count,
                    decoder->data_count);
    module->data_count = decoder->data_count;
    validator_keep_allocations(decoder->validator, decoder->arena);
    if (decoder->body_count == 0)
        decode_names(decoder->names, module);
    struct wasm_member itself = {.module = module, .start = decoder->start};
    module->members = arena_copy(decoder->arena, &itself, sizeof itself);
    module->member_count = 1;
}

void wasm_decode(struct wasm_module *module, struct arena *arena, struct arena *scratch, struct wasm_summary *summary,
                 const struct wasm_watchdog *watchdog)
{
    struct wasm_reader whole = wasm_reader_at(module, 0);
    whole.escape = arena;
    read_header(&whole);
    struct decoder decoder = {
        .module = module,
        .arena = arena,
        .scratch = scratch,
        .watchdog = watchdog,
        .summary = summary,
        .validator = validator_open(module, scratch, watchdog),
        .reader = whole,
        .names = read_outline(whole),
        .start = WASM_NO_INDEX,
    };
    while (reader_left(&whole)) {
        enum wasm_section id = reader_byte(&whole);
        decoder.reader = reader_part(&whole);
        decode_section(&decoder, id);
    }
    finish(&decoder);
}
