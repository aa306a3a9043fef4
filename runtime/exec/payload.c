#include "runtime/exec/payload.h"

#include "runtime/exec/fault_text.h"
#include "runtime/exec/module.h"
#include "runtime/exec/rope.h"

#include <inttypes.h>

enum { MAX_DEPTH = 5, MAX_FIELDS = 12, MAX_ELEMENTS = 6, MAX_ROPE_NODES = 1 << 20 };

struct printer {
    struct fault_text text;
    uint32_t rope_fuel; /* Printing holds up the collector, and a rope may be endless. */
    uint16_t rope[FAULT_MESSAGE_SIZE];
};

static void add_value(struct printer *printer, wasm_type type, const void *address, int depth);

static const struct wasm_module *wasm_of(const struct shape *shape)
{
    return ((const struct module *)shape->owner)->wasm;
}

static void add_name(struct printer *printer, struct bytes name, const char *kind, uint32_t index)
{
    if (name.size)
        fault_text_add_text(&printer->text, name);
    else
        fault_text_add(&printer->text, "%s%" PRIu32, kind, index);
}

/* Adds the separator before the item, or marks the rest as left out and returns false. */
static bool begin_item(struct printer *printer, uint32_t shown, uint32_t limit)
{
    bool fits = shown < limit && !fault_text_is_full(&printer->text);
    fault_text_add(&printer->text, "%s%s", shown ? ", " : "", fits ? "" : "...");
    return fits;
}

static bool add_rope(struct printer *printer, gc_ref object)
{
    size_t count;
    if (!rope_read(object, printer->rope, COUNT_OF(printer->rope), &count, &printer->rope_fuel))
        return false;
    fault_text_add_string(&printer->text, printer->rope, count);
    return true;
}

/* Folded fields say what class an object has, and nothing about the object. */
static void add_struct(struct printer *printer, gc_ref object, int depth)
{
    const struct shape *shape = object_shape(object);
    const struct module *module = shape->owner;
    const struct wasm_defined_type *type = &module->wasm->types[shape->type_index];
    const struct field_layout *places = module->types[shape->type_index].fields;
    if (add_rope(printer, object))
        return;
    add_name(printer, type->name, "struct", shape->type_index);
    fault_text_add(&printer->text, "{");
    for (uint32_t i = 0, shown = 0; i < type->field_count; i++) {
        if (places[i].folded)
            continue;
        if (!begin_item(printer, shown++, depth < MAX_DEPTH ? MAX_FIELDS : 0))
            break;
        struct bytes name = wasm_field_name(module->wasm, type, i);
        if (name.size) {
            fault_text_add_text(&printer->text, name);
            fault_text_add(&printer->text, ": ");
        }
        add_value(printer, type->fields[i].type, field_at(object, places[i]), depth + 1);
    }
    fault_text_add(&printer->text, "}");
}

static void add_array(struct printer *printer, gc_ref array, int depth)
{
    const struct shape *shape = object_shape(array);
    const uint8_t *data = array_data(array);
    uint32_t length = array_length(array);
    if (shape->element_shift == 0) {
        fault_text_add_quoted(&printer->text, (struct bytes){data, length});
    } else if (shape->element_shift == 1) {
        fault_text_add_utf16(&printer->text, array_data(array), length);
    } else {
        wasm_type element = wasm_of(shape)->types[shape->type_index].fields[0].type;
        fault_text_add(&printer->text, "[");
        for (uint32_t i = 0; i < length && begin_item(printer, i, depth < MAX_DEPTH ? MAX_ELEMENTS : 0); i++)
            add_value(printer, element, data + (i << shape->element_shift), depth + 1);
        fault_text_add(&printer->text, "]");
    }
}

static void add_exception(struct printer *printer, gc_ref exception, int depth)
{
    const struct shape *shape = object_shape(exception);
    const struct module *module = shape->owner;
    uint32_t tag = (low_address(shape) - module->tags[0].shape) / SHAPE_SIZE;
    const struct wasm_signature *payload = wasm_tag_signature(module->wasm, tag);
    add_name(printer, module->wasm->tags[tag].name, "tag", tag);
    fault_text_add(&printer->text, "(");
    for (uint32_t i = 0; i < payload->parameter_count && begin_item(printer, i, depth < MAX_DEPTH ? MAX_FIELDS : 0);
         i++)
        add_value(printer, payload->parameters[i], field_at(exception, module->tags[tag].fields[i]), depth + 1);
    fault_text_add(&printer->text, ")");
}

static void add_reference(struct printer *printer, gc_ref ref, int depth)
{
    if (ref_is_null(ref)) {
        fault_text_add(&printer->text, "null");
        return;
    }
    if (ref_is_i31(ref)) {
        fault_text_add(&printer->text, "i31(%" PRId32 ")", ref_i31_signed(ref));
        return;
    }
    switch (object_shape(ref)->kind) {
    case SHAPE_STRUCT: add_struct(printer, ref, depth); break;
    case SHAPE_ARRAY: add_array(printer, ref, depth); break;
    case SHAPE_EXCEPTION: add_exception(printer, ref, depth); break;
    case SHAPE_FUNCTION: fault_text_add(&printer->text, "func"); break;
    default: fault_text_add(&printer->text, "extern"); break;
    }
}

static void add_value(struct printer *printer, wasm_type type, const void *address, int depth)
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
    case WASM_I32: fault_text_add(&printer->text, "%" PRId32, value.i32); break;
    case WASM_I64: fault_text_add(&printer->text, "%" PRId64, value.i64); break;
    case WASM_F32: fault_text_add(&printer->text, "%.9g", value.f32); break;
    case WASM_F64: fault_text_add(&printer->text, "%.17g", value.f64); break;
    case WASM_V128:
        fault_text_add(&printer->text, "0x%016" PRIx64 "%016" PRIx64, value.halves[1], value.halves[0]);
        break;
    default: add_reference(printer, value.ref, depth); break;
    }
}

bool payload_describe(gc_ref exception, struct fault *fault)
{
    struct printer printer = {.rope_fuel = MAX_ROPE_NODES};
    add_reference(&printer, exception, 0);
    return fault_set(fault, FAULT_EXCEPTION, "uncaught exception: %s", printer.text.text);
}
