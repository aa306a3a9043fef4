#include "runtime/exec/payload.h"

#include "runtime/exec/fault_text.h"
#include "runtime/exec/module.h"

#include <inttypes.h>

enum { MAX_DEPTH = 5, MAX_FIELDS = 12, MAX_ELEMENTS = 6 };

static void add_value(struct fault_text *message, wasm_type type, const void *address, int depth);

static const struct wasm_module *wasm_of(const struct shape *shape)
{
    return ((const struct module *)shape->owner)->wasm;
}

static void add_name(struct fault_text *message, struct bytes name, const char *kind, uint32_t index)
{
    if (name.size)
        fault_text_add_text(message, name);
    else
        fault_text_add(message, "%s%" PRIu32, kind, index);
}

/* Adds the separator before the item, or marks the rest as left out and returns false. */
static bool begin_item(struct fault_text *message, uint32_t shown, uint32_t limit)
{
    bool fits = shown < limit && !fault_text_is_full(message);
    fault_text_add(message, "%s%s", shown ? ", " : "", fits ? "" : "...");
    return fits;
}

/* Folded fields say what class an object has, and nothing about the object. */
static void add_struct(struct fault_text *message, gc_ref object, int depth)
{
    const struct shape *shape = object_shape(object);
    const struct module *module = shape->owner;
    const struct wasm_defined_type *type = &module->wasm->types[shape->type_index];
    const struct field_layout *places = module->types[shape->type_index].fields;
    add_name(message, type->name, "struct", shape->type_index);
    fault_text_add(message, "{");
    for (uint32_t i = 0, shown = 0; i < type->field_count; i++) {
        if (places[i].folded)
            continue;
        if (!begin_item(message, shown++, depth < MAX_DEPTH ? MAX_FIELDS : 0))
            break;
        struct bytes name = wasm_field_name(module->wasm, type, i);
        if (name.size) {
            fault_text_add_text(message, name);
            fault_text_add(message, ": ");
        }
        add_value(message, type->fields[i].type, field_at(object, places[i]), depth + 1);
    }
    fault_text_add(message, "}");
}

static void add_array(struct fault_text *message, gc_ref array, int depth)
{
    const struct shape *shape = object_shape(array);
    const uint8_t *data = array_data(array);
    uint32_t length = array_length(array);
    if (shape->element_shift == 0) {
        fault_text_add_quoted(message, (struct bytes){data, length});
    } else if (shape->element_shift == 1) {
        fault_text_add(message, "\"");
        fault_text_add_utf16(message, array_data(array), length);
        fault_text_add(message, "\"");
    } else {
        wasm_type element = wasm_of(shape)->types[shape->type_index].fields[0].type;
        fault_text_add(message, "[");
        for (uint32_t i = 0; i < length && begin_item(message, i, depth < MAX_DEPTH ? MAX_ELEMENTS : 0); i++)
            add_value(message, element, data + (i << shape->element_shift), depth + 1);
        fault_text_add(message, "]");
    }
}

static void add_exception(struct fault_text *message, gc_ref exception, int depth)
{
    const struct shape *shape = object_shape(exception);
    const struct module *module = shape->owner;
    uint32_t tag = (low_address(shape) - module->tags[0].shape) / SHAPE_SIZE;
    const struct wasm_signature *payload = wasm_tag_signature(module->wasm, tag);
    add_name(message, module->wasm->tags[tag].name, "tag", tag);
    fault_text_add(message, "(");
    for (uint32_t i = 0; i < payload->parameter_count && begin_item(message, i, depth < MAX_DEPTH ? MAX_FIELDS : 0);
         i++)
        add_value(message, payload->parameters[i], field_at(exception, module->tags[tag].fields[i]), depth + 1);
    fault_text_add(message, ")");
}

static void add_reference(struct fault_text *message, gc_ref ref, int depth)
{
    if (ref_is_null(ref)) {
        fault_text_add(message, "null");
        return;
    }
    if (ref_is_i31(ref)) {
        fault_text_add(message, "i31(%" PRId32 ")", (int32_t)ref.bits >> 1);
        return;
    }
    switch (object_shape(ref)->kind) {
    case SHAPE_STRUCT: add_struct(message, ref, depth); break;
    case SHAPE_ARRAY: add_array(message, ref, depth); break;
    case SHAPE_EXCEPTION: add_exception(message, ref, depth); break;
    case SHAPE_FUNCTION: fault_text_add(message, "func"); break;
    default: fault_text_add(message, "extern"); break;
    }
}

static void add_value(struct fault_text *message, wasm_type type, const void *address, int depth)
{
    union {
        int32_t i32;
        int64_t i64;
        float f32;
        double f64;
        uint64_t halves[2];
        gc_ref ref;
    } value = {.halves = {0}};
    memcpy(&value, address, storage_size(type));
    switch (wasm_unpacked(type)) {
    case WASM_I32: fault_text_add(message, "%" PRId32, value.i32); break;
    case WASM_I64: fault_text_add(message, "%" PRId64, value.i64); break;
    case WASM_F32: fault_text_add(message, "%.9g", value.f32); break;
    case WASM_F64: fault_text_add(message, "%.17g", value.f64); break;
    case WASM_V128: fault_text_add(message, "0x%016" PRIx64 "%016" PRIx64, value.halves[1], value.halves[0]); break;
    default: add_reference(message, value.ref, depth); break;
    }
}

bool payload_describe(gc_ref exception, struct fault *fault)
{
    struct fault_text message = {0};
    add_reference(&message, exception, 0);
    return fault_set(fault, FAULT_EXCEPTION, "uncaught exception: %s", message.text);
}
