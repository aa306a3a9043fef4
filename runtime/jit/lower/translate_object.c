/* Structs, arrays and exceptions. */
#include "runtime/jit/lower/steps.h"

/* A subtype's field is its supertype's, so the class is that of the type that declared it first. */
static uint32_t field_alias(const struct wasm_module *wasm, uint32_t type, uint32_t field)
{
    if (!wasm->types[type].fields[field].is_mutable)
        return ALIAS_IMMUTABLE;
    for (uint32_t above; (above = wasm->types[type].supertype) != WASM_NO_INDEX; type = above) {
        if (field >= wasm->types[above].field_count)
            break;
    }
    return alias_of_type(wasm->types[type].canonical);
}

static struct place place_in_object(value_id object, uint32_t offset, wasm_type type, uint32_t alias)
{
    struct operation access = {
        .type = wasm_machine_type(type), .flags = IN_OBJECT, .offset = (int32_t)offset, .alias = alias};
    return (struct place){object, NO_VALUE, access};
}

/* No object is so large that an access through null could reach past the guard pages. */
static struct place trapping_on_null(struct place place, enum trap trap)
{
    place.access.flags |= MAY_TRAP;
    place.access.trap = trap;
    return place;
}

static struct place sign_extending(struct place place)
{
    place.access.type = place.access.type == MT_U8 ? MT_S8 : MT_S16;
    return place;
}

static void initialize(struct sink *sink, struct place place, value_id value)
{
    place.access.flags |= INITIALIZES | NEEDS_NO_BARRIER;
    step_store(sink, place, value);
}

static value_id new_struct(struct sink *sink, uint32_t shape, uint32_t size, wasm_type type)
{
    struct operation operation = {.code = DO_NEW_STRUCT, .result = type};
    operation.shape = shape;
    operation.size = size;
    return sink->apply(sink, &operation, NULL, 0);
}

/* Structs. */

static struct place place_of_field(const struct module *module, value_id object, uint32_t type, uint32_t field)
{
    return place_in_object(object, module->types[type].fields[field].offset,
                           module->wasm->types[type].fields[field].type, field_alias(module->wasm, type, field));
}

static value_id translate_struct_new(struct sink *sink, const struct wasm_instruction *instruction,
                                     const value_id *operands)
{
    const struct module *module = sink->module;
    uint32_t index = instruction->index;
    const struct wasm_defined_type *type = &module->wasm->types[index];
    const struct type_layout *layout = &module->types[index];
    uint32_t shape = module_shape_at(module, index, instruction->offset);
    value_id object = new_struct(sink, shape, layout->size, type->references[0]);
    for (uint32_t i = 0; instruction->opcode == OP_STRUCT_NEW && i < type->field_count; i++) {
        if (!layout->fields[i].folded)
            initialize(sink, place_of_field(module, object, index, i), operands[i]);
    }
    return object;
}

static value_id translate_struct_get(struct sink *sink, const struct wasm_instruction *instruction, value_id object)
{
    const struct module *module = sink->module;
    uint32_t type = instruction->index, field = instruction->second_index;
    struct place place = place_of_field(module, object, type, field);
    if (module->types[type].fields[field].folded) {
        struct place header = place_in_object(object, 0, WASM_I32, ALIAS_IMMUTABLE);
        place.base = step_load(sink, trapping_on_null(header, TRAP_NULL_STRUCT), WASM_I32);
        place.access.flags = 0;
    } else {
        place = trapping_on_null(place, TRAP_NULL_STRUCT);
    }
    if (instruction->opcode == OP_STRUCT_GET_S)
        place = sign_extending(place);
    return step_load(sink, place, wasm_unpacked(module->wasm->types[type].fields[field].type));
}

/* Arrays. */

static wasm_type element_type(const struct sink *sink, uint32_t type)
{
    return sink->module->wasm->types[type].fields[0].type;
}

static struct place element_of(const struct sink *sink, uint32_t type, value_id array, value_id index)
{
    return step_place_of_element(array, index, element_type(sink, type), field_alias(sink->module->wasm, type, 0));
}

static value_id length_of(struct sink *sink, value_id array)
{
    struct place length = place_in_object(array, ARRAY_LENGTH_OFFSET, WASM_I32, ALIAS_IMMUTABLE);
    length.access.flags |= IS_LENGTH;
    return step_load(sink, trapping_on_null(length, TRAP_NULL_ARRAY), WASM_I32);
}

static struct place checked_element(struct sink *sink, uint32_t type, const value_id *operands)
{
    step_check(sink, MT_I32, COND_LT_U, operands[1], length_of(sink, operands[0]), TRAP_ARRAY_BOUNDS);
    return element_of(sink, type, operands[0], operands[1]);
}

static value_id new_array(struct sink *sink, uint32_t type, value_id length)
{
    const struct type_layout *layout = &sink->module->types[type];
    struct operation operation = {
        .code = DO_NEW_ARRAY, .shift = layout->element_shift, .result = sink->module->wasm->types[type].references[0]};
    operation.shape = layout->shape;
    return APPLY(sink, &operation, length);
}

static value_id translate_array_new_fixed(struct sink *sink, uint32_t type, uint32_t length, const value_id *operands)
{
    value_id array = new_array(sink, type, step_constant(sink, WASM_I32, length));
    struct place element = element_of(sink, type, array, NO_VALUE);
    int32_t size = 1 << element.access.shift;
    element.access.shift = 0;
    for (uint32_t i = 0; i < length; i++, element.access.offset += size)
        initialize(sink, element, operands[i]);
    return array;
}

/* Builtins take a number as two words. */
static void split_number(struct sink *sink, value_id number, value_id words[2])
{
    if (sink->type_of(sink, number) != WASM_V128) {
        words[0] = number;
        words[1] = step_constant(sink, WASM_I32, 0);
        return;
    }
    for (uint8_t lane = 0; lane < 2; lane++) {
        struct operation extract = {
            .code = DO_MACHINE, .machine_op = MOP_I64X2_EXTRACT_LANE, .lane = lane, .result = WASM_I64};
        words[lane] = APPLY(sink, &extract, number);
    }
}

static value_id translate_array_new_from(struct sink *sink, const struct wasm_instruction *instruction,
                                         const value_id *operands)
{
    wasm_type result = sink->module->wasm->types[instruction->index].references[0];
    value_id shape = step_constant(sink, WASM_I32, sink->module->types[instruction->index].shape);
    if (instruction->opcode != OP_ARRAY_NEW) {
        enum builtin builtin =
            instruction->opcode == OP_ARRAY_NEW_DATA ? BUILTIN_ARRAY_NEW_DATA : BUILTIN_ARRAY_NEW_ELEM;
        value_id segment = step_constant(sink, WASM_I32, instruction->second_index);
        return STEP_BUILTIN(sink, builtin, result, shape, segment, operands[0], operands[1]);
    }
    wasm_type element = element_type(sink, instruction->index);
    if (wasm_is_ref(element))
        return STEP_BULK(sink, BUILTIN_ARRAY_NEW_FILLED_REF, element, result, shape, operands[1], operands[0]);
    value_id words[2];
    split_number(sink, operands[0], words);
    return STEP_BULK(sink, BUILTIN_ARRAY_NEW_FILLED, element, result, shape, operands[1], words[0], words[1]);
}

static value_id translate_array_fill(struct sink *sink, uint32_t type, const value_id *operands)
{
    wasm_type element = element_type(sink, type);
    if (wasm_is_ref(element))
        return step_bulk(sink, BUILTIN_ARRAY_FILL_REF, element, WASM_BOTTOM, operands, 4);
    value_id words[2];
    split_number(sink, operands[2], words);
    return STEP_BULK(sink, BUILTIN_ARRAY_FILL, element, WASM_BOTTOM, operands[0], operands[1], words[0], operands[3],
                     words[1]);
}

static value_id translate_array_init(struct sink *sink, enum builtin builtin, uint32_t index, const value_id *operands)
{
    value_id segment = step_constant(sink, WASM_I32, index);
    return STEP_BUILTIN(sink, builtin, WASM_BOTTOM, operands[0], operands[1], segment, operands[2], operands[3]);
}

value_id translate_object_instruction(struct sink *sink, const struct wasm_instruction *instruction,
                                      const value_id *operands)
{
    uint32_t type = instruction->index, second = instruction->second_index;
    switch (instruction->opcode) {
    case OP_STRUCT_NEW:
    case OP_STRUCT_NEW_DEFAULT: return translate_struct_new(sink, instruction, operands);
    case OP_STRUCT_GET:
    case OP_STRUCT_GET_S:
    case OP_STRUCT_GET_U: return translate_struct_get(sink, instruction, operands[0]);
    case OP_STRUCT_SET:
        step_store(sink, trapping_on_null(place_of_field(sink->module, operands[0], type, second), TRAP_NULL_STRUCT),
                   operands[1]);
        return NO_VALUE;
    case OP_ARRAY_NEW:
    case OP_ARRAY_NEW_DATA:
    case OP_ARRAY_NEW_ELEM: return translate_array_new_from(sink, instruction, operands);
    case OP_ARRAY_NEW_DEFAULT: return new_array(sink, type, operands[0]);
    case OP_ARRAY_NEW_FIXED: return translate_array_new_fixed(sink, type, second, operands);
    case OP_ARRAY_GET:
    case OP_ARRAY_GET_U:
        return step_load(sink, checked_element(sink, type, operands), wasm_unpacked(element_type(sink, type)));
    case OP_ARRAY_GET_S: return step_load(sink, sign_extending(checked_element(sink, type, operands)), WASM_I32);
    case OP_ARRAY_SET: step_store(sink, checked_element(sink, type, operands), operands[2]); return NO_VALUE;
    case OP_ARRAY_LEN: return length_of(sink, operands[0]);
    case OP_ARRAY_FILL: return translate_array_fill(sink, type, operands);
    case OP_ARRAY_COPY: return step_bulk(sink, BUILTIN_ARRAY_COPY, element_type(sink, type), WASM_BOTTOM, operands, 5);
    case OP_ARRAY_INIT_DATA: return translate_array_init(sink, BUILTIN_ARRAY_INIT_DATA, second, operands);
    case OP_ARRAY_INIT_ELEM: return translate_array_init(sink, BUILTIN_ARRAY_INIT_ELEM, second, operands);
    default: UNREACHABLE();
    }
}

/* Exceptions. */

static value_id tag_id(struct sink *sink, uint32_t tag)
{
    return step_constant(sink, WASM_I32, sink->module->tags[tag].id);
}

static struct place place_of_tag_id(value_id exception)
{
    return place_in_object(exception, EXCEPTION_TAG_OFFSET, WASM_I32, ALIAS_IMMUTABLE);
}

static struct place place_of_payload(const struct module *module, value_id exception, uint32_t tag, uint32_t index)
{
    wasm_type type = wasm_tag_signature(module->wasm, tag)->parameters[index];
    return place_in_object(exception, module->tags[tag].fields[index].offset, type, ALIAS_IMMUTABLE);
}

value_id translate_new_exception(struct sink *sink, uint32_t tag, const value_id *payload)
{
    const struct module *module = sink->module;
    value_id id = tag_id(sink, tag);
    value_id exception = new_struct(sink, module->tags[tag].shape, module->tags[tag].size, wasm_non_null(WASM_EXNREF));
    initialize(sink, place_of_tag_id(exception), id);
    for (uint32_t i = 0; i < wasm_tag_signature(module->wasm, tag)->parameter_count; i++)
        initialize(sink, place_of_payload(module, exception, tag, i), payload[i]);
    return exception;
}

void translate_note_throw(struct sink *sink, value_id exception)
{
    STEP_BUILTIN(sink, BUILTIN_NOTE_THROW, WASM_BOTTOM, exception);
}

value_id translate_tag_test(struct sink *sink, value_id exception, uint32_t tag)
{
    value_id id = step_load(sink, place_of_tag_id(exception), WASM_I32);
    return step_compare(sink, MT_I32, COND_EQ, id, tag_id(sink, tag));
}

value_id translate_payload(struct sink *sink, value_id exception, uint32_t tag, uint32_t index)
{
    wasm_type type = wasm_tag_signature(sink->module->wasm, tag)->parameters[index];
    return step_load(sink, place_of_payload(sink->module, exception, tag, index), type);
}
