/* Value types, and the types that a module defines. */
#pragma once

#include "arch/machine_ops.h"
#include "runtime/wasm/bounds.h"

/* Columns: name, byte in the binary format, name in text, short name of the nullable reference, top of its hierarchy.
 */
#define ABSTRACT_HEAP_TYPES(X)                             \
    X(ANY, 0x6e, "any", "anyref", ANY)                     \
    X(EQ, 0x6d, "eq", "eqref", ANY)                        \
    X(I31, 0x6c, "i31", "i31ref", ANY)                     \
    X(STRUCT, 0x6b, "struct", "structref", ANY)            \
    X(ARRAY, 0x6a, "array", "arrayref", ANY)               \
    X(NONE, 0x71, "none", "nullref", ANY)                  \
    X(FUNC, 0x70, "func", "funcref", FUNC)                 \
    X(NOFUNC, 0x73, "nofunc", "nullfuncref", FUNC)         \
    X(EXTERN, 0x6f, "extern", "externref", EXTERN)         \
    X(NOEXTERN, 0x72, "noextern", "nullexternref", EXTERN) \
    X(EXN, 0x69, "exn", "exnref", EXN)                     \
    X(NOEXN, 0x74, "noexn", "nullexnref", EXN)

/* A heap type is the index of a defined type, or one of these. */
enum {
    WASM_HEAP_BOTTOM = 1 << 20, /* Below all others. Only unreachable code has it. */
#define X(name, ...) WASM_HEAP_##name,
    ABSTRACT_HEAP_TYPES(X)
#undef X
        WASM_HEAP_END
};

static_assert((int)WASM_MAX_TYPES < (int)WASM_HEAP_BOTTOM, "indices and abstract heap types share a number");

/* A value or storage type: one of the constants below, or what WASM_REF makes. */
typedef uint32_t wasm_type;

enum {
    WASM_BOTTOM = MT_NONE, /* No type, or in unreachable code any type. */
    WASM_I32 = MT_I32,
    WASM_I64 = MT_I64,
    WASM_F32 = MT_F32,
    WASM_F64 = MT_F64,
    WASM_V128 = MT_V128,
    WASM_I8 = MT_U8, /* Only in fields. */
    WASM_I16 = MT_U16,
    WASM_REF_BIT = 1 << 4,
    WASM_NULLABLE_BIT = 1 << 5,
    WASM_HEAP_SHIFT = 8,
};

#define WASM_REF(heap, nullable) \
    ((wasm_type)(heap) << WASM_HEAP_SHIFT | WASM_REF_BIT | ((nullable) ? WASM_NULLABLE_BIT : 0))
#define WASM_ANYREF WASM_REF(WASM_HEAP_ANY, true)
#define WASM_EXTERNREF WASM_REF(WASM_HEAP_EXTERN, true)
#define WASM_FUNCREF WASM_REF(WASM_HEAP_FUNC, true)
#define WASM_EXNREF WASM_REF(WASM_HEAP_EXN, true)

static inline bool wasm_is_ref(wasm_type type)
{
    return type & WASM_REF_BIT;
}

static inline bool wasm_is_nullable(wasm_type type)
{
    return type & WASM_NULLABLE_BIT;
}

static inline bool wasm_is_packed(wasm_type type)
{
    return type == WASM_I8 || type == WASM_I16;
}

static inline bool wasm_is_defaultable(wasm_type type)
{
    return (type & (WASM_REF_BIT | WASM_NULLABLE_BIT)) != WASM_REF_BIT;
}

static inline uint32_t wasm_heap_type(wasm_type reference)
{
    return reference >> WASM_HEAP_SHIFT;
}

static inline bool wasm_heap_is_defined(uint32_t heap)
{
    return heap < WASM_HEAP_BOTTOM;
}

static inline wasm_type wasm_non_null(wasm_type reference)
{
    return reference & ~(wasm_type)WASM_NULLABLE_BIT;
}

static inline wasm_type wasm_unpacked(wasm_type type)
{
    return wasm_is_packed(type) ? WASM_I32 : type;
}

/* A reference is MT_I32, and a packed type MT_U8 or MT_U16. */
static inline enum machine_type wasm_machine_type(wasm_type type)
{
    return wasm_is_ref(type) ? MT_I32 : (enum machine_type)type;
}

struct wasm_signature {
    uint32_t parameter_count, result_count;
    const wasm_type *parameters, *results;
};

struct wasm_field {
    wasm_type type;
    bool is_mutable;
};

enum wasm_form { WASM_FORM_FUNCTION, WASM_FORM_STRUCT, WASM_FORM_ARRAY };

#define WASM_NO_INDEX UINT32_MAX

struct wasm_defined_type {
    enum wasm_form form;
    bool is_final;
    bool is_defaultable; /* All of its fields are. */
    uint8_t depth;       /* How many supertypes are above it. */
    uint32_t supertype;  /* A lower index, or WASM_NO_INDEX. */
    uint32_t canonical;  /* The lowest index of an equivalent type. Other indices stand as the module wrote them. */
    uint32_t group_start, group_size; /* Its recursion group. */
    uint32_t field_count;             /* An array has one field: its element. */
    uint32_t field_names;             /* The offset of their names, or 0. See wasm_field_name. */
    const struct wasm_field *fields;
    struct wasm_signature signature;
    wasm_type references[2]; /* To itself: not nullable, then nullable. */
    struct bytes name;       /* Names are empty if the module gives none. */
};

static inline bool wasm_is_byte_array(const struct wasm_defined_type *type)
{
    return type->form == WASM_FORM_ARRAY && type->fields[0].type == WASM_I8;
}

struct wasm_module;

bool wasm_is_subtype(const struct wasm_module *module, wasm_type type, wasm_type supertype);
bool wasm_heap_is_subtype(const struct wasm_module *module, uint32_t heap, uint32_t supertype);
/* WASM_HEAP_ANY, WASM_HEAP_FUNC, WASM_HEAP_EXTERN or WASM_HEAP_EXN. */
uint32_t wasm_heap_top(const struct wasm_module *module, uint32_t heap);

/* Whether it is one of the four that hold nothing but null. */
static inline bool wasm_heap_is_empty(uint32_t heap)
{
    return heap == WASM_HEAP_NONE || heap == WASM_HEAP_NOFUNC || heap == WASM_HEAP_NOEXTERN || heap == WASM_HEAP_NOEXN;
}

struct wasm_type_name {
    char text[32];
};

/* As in the text format. A defined type shows as its index. */
struct wasm_type_name wasm_type_name(wasm_type type);
