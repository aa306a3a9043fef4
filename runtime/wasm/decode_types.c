/* The type section. */
#include "runtime/wasm/decode.h"
#include "runtime/wasm/registry.h"

static const wasm_type *read_value_types(struct wasm_reader *reader, struct arena *arena, uint32_t count)
{
    wasm_type *types = ARENA_ARRAY(arena, wasm_type, count);
    for (uint32_t i = 0; i < count; i++)
        types[i] = reader_value_type(reader);
    return types;
}

static void read_signature(struct wasm_reader *reader, struct arena *arena, struct wasm_signature *signature)
{
    signature->parameter_count = reader_limited_count(reader, 0, WASM_MAX_PARAMETERS, "parameters");
    signature->parameters = read_value_types(reader, arena, signature->parameter_count);
    signature->result_count = reader_limited_count(reader, 0, WASM_MAX_RESULTS, "results");
    signature->results = read_value_types(reader, arena, signature->result_count);
}

static void read_fields(struct wasm_reader *reader, struct arena *arena, struct wasm_defined_type *type, uint32_t count)
{
    struct wasm_field *fields = ARENA_ARRAY(arena, struct wasm_field, count);
    type->is_defaultable = true;
    for (uint32_t i = 0; i < count; i++) {
        fields[i].type = reader_storage_type(reader);
        fields[i].is_mutable = reader_mutability(reader);
        type->is_defaultable &= wasm_is_defaultable(fields[i].type);
    }
    type->fields = fields;
    type->field_count = count;
}

static void read_composite_type(struct wasm_reader *reader, struct arena *arena, struct wasm_defined_type *type)
{
    uint8_t form = reader_byte(reader);
    switch (form) {
    case CODE_FUNCTION:
        type->form = WASM_FORM_FUNCTION;
        read_signature(reader, arena, &type->signature);
        break;
    case CODE_STRUCT:
        type->form = WASM_FORM_STRUCT;
        read_fields(reader, arena, type, reader_limited_count(reader, 0, WASM_MAX_FIELDS, "fields"));
        break;
    case CODE_ARRAY:
        type->form = WASM_FORM_ARRAY;
        read_fields(reader, arena, type, 1);
        break;
    case 0x4c:
    case 0x4d: reader_refuse(reader, "malformed type", "the custom descriptors proposal");
    case 0x5d: reader_refuse(reader, "malformed type", "the stack switching proposal");
    case 0x65: reader_refuse(reader, "malformed type", "the shared-everything threads proposal");
    default: reader_fail(reader, FAULT_MALFORMED, "malformed type 0x%02x", form);
    }
}

static void read_supertype(struct wasm_reader *reader, struct wasm_module *module, uint32_t index)
{
    uint32_t count = reader_count(reader);
    if (count == 0)
        return;
    if (count > 1)
        reader_fail(reader, FAULT_INVALID, "sub type %u has more than one supertype", index);
    uint32_t supertype = reader_index(reader, module->type_count, "type");
    if (supertype >= index)
        reader_fail(reader, FAULT_INVALID, "sub type %u does not come after its supertype %u", index, supertype);
    if (module->types[supertype].is_final)
        reader_fail(reader, FAULT_INVALID, "sub type %u has the final supertype %u", index, supertype);
    reader_check_limit(reader, module->types[supertype].depth + 1, WASM_MAX_SUBTYPE_DEPTH, "levels of supertypes");
    module->types[index].supertype = supertype;
    module->types[index].depth = module->types[supertype].depth + 1;
}

void decode_subtype(struct wasm_reader *reader, struct wasm_module *module, struct arena *arena, uint32_t index)
{
    struct wasm_defined_type *type = &module->types[index];
    type->supertype = WASM_NO_INDEX;
    type->references[0] = WASM_REF(index, false);
    type->references[1] = WASM_REF(index, true);
    type->is_final = !reader_byte_if(reader, CODE_SUBTYPE);
    if (!type->is_final || reader_byte_if(reader, CODE_FINAL_SUBTYPE))
        read_supertype(reader, module, index);
    read_composite_type(reader, arena, type);
}

static bool are_subtypes(const struct wasm_module *module, const wasm_type *types, const wasm_type *supertypes,
                         uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (!wasm_is_subtype(module, types[i], supertypes[i]))
            return false;
    return true;
}

static bool signature_matches(const struct wasm_module *module, const struct wasm_signature *own,
                              const struct wasm_signature *above)
{
    return own->parameter_count == above->parameter_count && own->result_count == above->result_count &&
           are_subtypes(module, above->parameters, own->parameters, own->parameter_count) &&
           are_subtypes(module, own->results, above->results, own->result_count);
}

static bool field_matches(const struct wasm_module *module, struct wasm_field own, struct wasm_field above)
{
    return own.is_mutable == above.is_mutable && wasm_is_subtype(module, own.type, above.type) &&
           (!own.is_mutable || wasm_is_subtype(module, above.type, own.type));
}

bool wasm_matches_supertype(const struct wasm_module *module, const struct wasm_defined_type *type)
{
    const struct wasm_defined_type *above = &module->types[type->supertype];
    if (type->form != above->form || type->field_count < above->field_count)
        return false;
    for (uint32_t i = 0; i < above->field_count; i++)
        if (!field_matches(module, type->fields[i], above->fields[i]))
            return false;
    return signature_matches(module, &type->signature, &above->signature);
}

/* `ends` has the end of each type in the section, for messages. */
static void check_supertypes(struct wasm_reader *section, const struct wasm_module *module, uint32_t count,
                             const uint8_t *const *ends, const struct wasm_watchdog *watchdog)
{
    for (uint32_t i = 0; i < count; i++) {
        const struct wasm_defined_type *type = &module->types[i];
        if (type->supertype == WASM_NO_INDEX)
            continue;
        wasm_watchdog_check(watchdog, section->escape);
        if (!wasm_matches_supertype(module, type)) {
            section->at = ends[i];
            reader_fail(section, FAULT_INVALID, "sub type %u does not match its supertype %u", i, type->supertype);
        }
    }
}

void decode_types(struct wasm_reader *section, struct wasm_module *module, struct arena *arena, struct arena *scratch,
                  const struct wasm_watchdog *watchdog)
{
    VECTOR(struct wasm_defined_type) types = {0};
    VECTOR(const uint8_t *) ends = {0};
    for (uint32_t groups = reader_limited_count(section, 0, WASM_MAX_TYPES, "recursion groups"); groups > 0; groups--) {
        uint32_t start = module->type_count;
        uint32_t size = reader_byte_if(section, CODE_RECURSION_GROUP) ? reader_count(section) : 1;
        reader_check_limit(section, (uint64_t)start + size, WASM_MAX_TYPES, "types");
        VECTOR_RESERVE(scratch, &types, start + size + groups - 1);
        assert(types.items || size == 0);
        module->types = types.items;
        module->type_count += size;
        for (uint32_t index = start; index < module->type_count; index++) {
            module->types[index].group_start = start;
            module->types[index].group_size = size;
            decode_subtype(section, module, arena, index);
            VECTOR_PUSH(scratch, &ends, section->at);
        }
    }
    module->types = arena_copy(arena, types.items, module->type_count * sizeof *types.items);

    wasm_find_canonical_types(module, scratch);
    check_supertypes(section, module, ends.count, ends.items, watchdog);
}
