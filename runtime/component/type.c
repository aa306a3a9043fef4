/* The canonical ABI's rules for size, alignment and flattening. */
#include "runtime/component/type.h"

enum { POINTER_SIZE = 4 };

const char *type_kind_name(enum type_kind kind)
{
    static const char *const names[] = {
#define PRIMITIVE(name, byte, text, ...) text,
#define COMPOUND(name, text) text,
        PRIMITIVE_TYPES(PRIMITIVE) COMPOUND_TYPES(COMPOUND)
#undef PRIMITIVE
#undef COMPOUND
    };
    return names[kind];
}

/* The narrowest type that can carry the bits of either. */
static enum flat_type join(enum flat_type a, enum flat_type b)
{
    bool are_narrow = (a == FLAT_I32 || a == FLAT_F32) && (b == FLAT_I32 || b == FLAT_F32);
    return a == b ? a : are_narrow ? FLAT_I32 : FLAT_I64;
}

/* Places the flat values of `part` from `start` on, sharing what is there already. */
static void overlay_flat(struct component_type *type, uint32_t start, const struct component_type *part)
{
    uint32_t end = start + part->flat_count;
    for (uint32_t at = start; end <= MAX_FLAT_PARAMETERS && at < end; at++) {
        enum flat_type flat = type_flat(part, at - start);
        if (at < type->flat_count)
            flat = join(flat, type_flat(type, at));
        type->flat_types = (type->flat_types & ~(3U << 2 * at)) | (uint32_t)flat << 2 * at;
    }
    type->flat_count = MIN(MAX(type->flat_count, end), MAX_FLAT_PARAMETERS + 1);
}

static void lay_out_scalar(struct component_type *type, uint32_t size, enum flat_type flat)
{
    type->size = type->alignment = size;
    type->flat_count = 1;
    type->flat_types = flat;
}

static void lay_out_range(struct component_type *type)
{
    lay_out_scalar(type, POINTER_SIZE, FLAT_I32);
    type->size = 2 * POINTER_SIZE;
    type->flat_count = 2;
    type->traits |= HAS_POINTERS;
}

static void lay_out_fields(struct component_type *type, struct type_member *fields)
{
    for (uint32_t i = 0; i < type->count; i++) {
        struct type_member *field = &fields[i];
        field->offset = align_up(type->size, field->type->alignment);
        type->size = field->offset + field->type->size;
        type->alignment = MAX(type->alignment, field->type->alignment);
        overlay_flat(type, type->flat_count, field->type);
    }
    type->size = align_up(type->size, type->alignment);
}

static void lay_out_cases(struct component_type *type, struct type_member *cases)
{
    type->tag_size = type->count <= 1 << 8 ? 1 : type->count <= 1 << 16 ? 2 : 4;
    lay_out_scalar(type, type->tag_size, FLAT_I32);
    uint32_t payload_size = 0;
    for (uint32_t i = 0; i < type->count; i++) {
        if (!cases[i].type)
            continue;
        payload_size = MAX(payload_size, cases[i].type->size);
        type->alignment = MAX(type->alignment, cases[i].type->alignment);
        overlay_flat(type, 1, cases[i].type);
    }
    for (uint32_t i = 0; i < type->count; i++)
        cases[i].offset = type->alignment;
    type->size = align_up(type->alignment + payload_size, type->alignment);
}

static void inherit(struct component_type *type, const struct component_type *part)
{
    type->weight = MIN((uint64_t)type->weight + (part ? part->weight : 1), UINT32_MAX);
    if (part) {
        type->traits |= part->traits;
        type->depth = MAX(type->depth, part->depth + 1);
    }
}

static void inherit_from_parts(struct component_type *type)
{
    type->weight = type->depth = 1;
    type->traits = type_is_nominal(type) ? HAS_NOMINAL_TYPES : 0;
    for (uint32_t i = 0; i < type->count; i++)
        inherit(type, type->members[i].type);
    if (type->element)
        inherit(type, type->element);
}

void type_lay_out(struct component_type *type, struct type_member *members)
{
    static const struct {
        uint8_t size, flat;
    } primitives[] = {
#define X(name, byte, text, size, flat) {size, FLAT_##flat},
        PRIMITIVE_TYPES(X)
#undef X
    };
    type->members = members;
    type->size = type->flat_count = type->flat_types = 0;
    type->alignment = 1;
    inherit_from_parts(type);
    switch (type->kind) {
    case TYPE_STRING:
    case TYPE_LIST:
    case TYPE_MAP: lay_out_range(type); break;
    case TYPE_RECORD:
    case TYPE_TUPLE:
    case TYPE_FUNCTION: lay_out_fields(type, members); break;
    case TYPE_VARIANT:
    case TYPE_ENUM:
    case TYPE_OPTION:
    case TYPE_RESULT: lay_out_cases(type, members); break;
    case TYPE_FLAGS: lay_out_scalar(type, type->count <= 8 ? 1 : type->count <= 16 ? 2 : 4, FLAT_I32); break;
    case TYPE_OWN:
    case TYPE_BORROW:
    case TYPE_STREAM:
    case TYPE_FUTURE:
        lay_out_scalar(type, sizeof(uint32_t), FLAT_I32);
        type->traits = (type->traits & ~HAS_POINTERS) | HAS_HANDLES | (type->kind == TYPE_BORROW ? HAS_BORROWS : 0);
        break;
    case TYPE_RESOURCE: type->traits |= HAS_RESOURCES; break;
    default:
        if (type->kind < TYPE_STRING)
            lay_out_scalar(type, primitives[type->kind].size, primitives[type->kind].flat);
    }
}
