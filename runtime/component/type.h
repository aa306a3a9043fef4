/* The types of the component model, with their layouts in the canonical ABI.
 *
 * One struct serves every kind, so that one walk over `members` and `element` can compare or copy any type. */
#pragma once

#include "base/common.h"

/* Columns: name, byte in the binary format, name in WIT, size in memory, flat type. */
#define PRIMITIVE_TYPES(X)        \
    X(BOOL, 0x7f, "bool", 1, I32) \
    X(S8, 0x7e, "s8", 1, I32)     \
    X(U8, 0x7d, "u8", 1, I32)     \
    X(S16, 0x7c, "s16", 2, I32)   \
    X(U16, 0x7b, "u16", 2, I32)   \
    X(S32, 0x7a, "s32", 4, I32)   \
    X(U32, 0x79, "u32", 4, I32)   \
    X(S64, 0x78, "s64", 8, I64)   \
    X(U64, 0x77, "u64", 8, I64)   \
    X(F32, 0x76, "f32", 4, F32)   \
    X(F64, 0x75, "f64", 8, F64)   \
    X(CHAR, 0x74, "char", 4, I32) \
    X(STRING, 0x73, "string", 8, I32)

/* Columns: name, name in messages. The comments say what `members` and `element` hold. */
#define COMPOUND_TYPES(X)                                                                        \
    X(RECORD, "record")       /* fields */                                                       \
    X(TUPLE, "tuple")         /* fields without names */                                         \
    X(VARIANT, "variant")     /* cases, whose type is NULL if they have no payload */            \
    X(ENUM, "enum")           /* cases */                                                        \
    X(OPTION, "option")       /* the cases none and some */                                      \
    X(RESULT, "result")       /* the cases ok and err */                                         \
    X(FLAGS, "flags")         /* names */                                                        \
    X(LIST, "list")           /* element */                                                      \
    X(MAP, "map")             /* element: a tuple of key and value */                            \
    X(OWN, "own")             /* element: the resource type */                                   \
    X(BORROW, "borrow")       /* likewise */                                                     \
    X(STREAM, "stream")       /* element, or NULL */                                             \
    X(FUTURE, "future")       /* likewise */                                                     \
    X(FUNCTION, "func")       /* parameters, laid out as a tuple; element: the result or NULL */ \
    X(RESOURCE, "resource")   /* neither */                                                      \
    X(INSTANCE, "instance")   /* exports */                                                      \
    X(COMPONENT, "component") /* imports; element: the instance type of its exports */           \
    X(CORE_ITEM, "core item") /* neither */                                                      \
    X(CORE_INSTANCE, "core instance")                                                            \
    X(CORE_MODULE, "core module")

enum type_kind {
#define X(name, ...) TYPE_##name,
    PRIMITIVE_TYPES(X) COMPOUND_TYPES(X)
#undef X
};

enum { PRIMITIVE_TYPE_COUNT = TYPE_STRING + 1 };

/* The core types that values are flattened to. */
enum flat_type { FLAT_I32, FLAT_I64, FLAT_F32, FLAT_F64 };

enum { MAX_FLAT_PARAMETERS = 16, MAX_FLAT_ASYNC_PARAMETERS = 4, MAX_FLAT_RESULTS = 1 };

/* What a type is, or contains at any depth. */
enum type_traits {
    HAS_POINTERS = 1, /* A string, list or map, other than inside a stream or future. */
    HAS_BORROWS = 2,
    HAS_HANDLES = 4,
    HAS_RESOURCES = 8,
    HAS_NOMINAL_TYPES = 16, /* A resource, record, variant, enum or flags: what an import or export must name. */
};

struct type_member {
    struct bytes name;
    const struct component_type *type;
    uint32_t offset; /* In memory, of a field or a payload. */
    uint32_t sort;   /* Of an import or export: an enum sort. */
};

struct component_type {
    enum type_kind kind;
    uint32_t count;
    const struct type_member *members;
    const struct component_type *element;
    struct bytes name; /* That it was imported or exported under, or empty. */
    /* In a loaded component, two types are equal if they have the same canonical type. */
    const struct component_type *canonical;

    uint32_t size;
    uint8_t alignment;
    uint8_t tag_size;    /* Of a type with cases. */
    uint8_t flat_count;  /* No more than MAX_FLAT_PARAMETERS + 1, which stands for more. */
    bool is_async;       /* Of a function. */
    uint32_t flat_types; /* Two bits each. */

    uint8_t traits;
    uint8_t depth;
    uint32_t weight; /* How many parts it has, written out in full. */
    uint32_t id;
    union {
        const struct abstract_resource *abstract;   /* Of a resource type, while it is decoded. */
        const struct resource_definition *resource; /* The same in a loaded component. */
        const struct core_type *core;
        const struct declarations *declarations; /* Of an instance, a component, or their core forms. */
    };
};

/* Fills in the layout, traits, depth and weight from those of its parts. `members` are the type's own. */
void type_lay_out(struct component_type *type, struct type_member *members);
const char *type_kind_name(enum type_kind kind);

static inline enum flat_type type_flat(const struct component_type *type, uint32_t position)
{
    return type->flat_types >> 2 * position & 3;
}

static inline bool type_is_value(const struct component_type *type)
{
    return type->kind < TYPE_FUNCTION;
}

/* Every pattern of its bits is a value, so it can be copied unseen. */
static inline bool type_is_number(const struct component_type *type)
{
    return type->kind >= TYPE_S8 && type->kind <= TYPE_F64;
}

static inline bool type_has_cases(const struct component_type *type)
{
    return type->kind >= TYPE_VARIANT && type->kind <= TYPE_RESULT;
}

static inline bool type_is_nominal(const struct component_type *type)
{
    enum type_kind kind = type->kind;
    return kind == TYPE_RECORD || kind == TYPE_VARIANT || kind == TYPE_ENUM || kind == TYPE_FLAGS ||
           kind == TYPE_RESOURCE;
}

/* For types of a loaded component, either of which may be NULL. */
static inline bool types_are_equal(const struct component_type *a, const struct component_type *b)
{
    return a && b ? a->canonical == b->canonical : a == b;
}
