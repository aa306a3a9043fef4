/* References, objects and shapes: the layout that the collector and compiled code agree on. */
#pragma once

#include "runtime/heap/gc_assert.h"

/* The low 4 GiB of a worker's address space. Nothing is ever mapped below STATIC_SPACE_START, so any access
 * through null faults. Static space holds what never moves: shapes, functions, constants and profiles. */
#define STATIC_SPACE_START ((uint32_t)(1 * MIB))
#define CARD_TABLE_START ((uint32_t)(240 * MIB))
#define HEAP_START ((uint32_t)(256 * MIB))

enum {
    CARD_SHIFT = 8,
    REGION_SHIFT = 20,
    OBJECT_ALIGNMENT = 8,
    OBJECT_HEADER_SIZE = 4,
    ARRAY_LENGTH_OFFSET = 4,
    ARRAY_DATA_OFFSET = 8,
    SHAPE_SIZE = 64,
    SHAPE_FOLDED_FIELDS = 4,
};

/* Null (0), an i31 (low bit set) or the address of an object. Stale after any call that may collect. Only ref_bits
 * and ref_from_bits can name the member. */
typedef struct {
    uint32_t private_ref_bits;
} gc_ref;

#define NULL_REF ((gc_ref){0})

/* Updated by the collector until its scope closes. */
typedef struct {
    gc_ref *slot;
} gc_handle;

enum shape_kind { SHAPE_STRUCT, SHAPE_ARRAY, SHAPE_FUNCTION, SHAPE_EXCEPTION, SHAPE_WEAK, SHAPE_HOST };

/* What an object's header points at: its type, its layout, and the values of its folded fields. Outside a pause the
 * header is exactly the shape's address, so one comparison tests for a shape. */
struct shape {
    uint32_t size;         /* Of a whole object, aligned; for an array, ARRAY_DATA_OFFSET. */
    uint8_t kind;          /* An enum shape_kind. */
    uint8_t element_shift; /* Arrays only. */
    bool has_references;
    uint8_t stamp_offset;               /* See stamp.h. 0 if there is none; an array adds the size of its elements. */
    uint64_t reference_map;             /* Bit n: the 4 bytes at offset 4n are a reference. */
    const uint64_t *long_reference_map; /* Used instead when `size` is over 256. */
    gc_ref folded[SHAPE_FOLDED_FIELDS]; /* Null, i31 or in static space, so never traced. */
    uint32_t type_index;                /* In the module that `owner` stands for. */
    void *owner;
    uint8_t unused[8];
};

static_assert(sizeof(struct shape) == SHAPE_SIZE, "casts compare shape addresses as a range");

/* A reference of any kind, as generated code holds it. */
static inline uint32_t ref_bits(gc_ref ref)
{
    return ref.private_ref_bits;
}

static inline gc_ref ref_from_bits(uint32_t bits)
{
    return (gc_ref){.private_ref_bits = bits};
}

#pragma GCC poison private_ref_bits

static inline bool ref_equal(gc_ref a, gc_ref b)
{
    return ref_bits(a) == ref_bits(b);
}

static inline bool ref_is_null(gc_ref ref)
{
    return ref_bits(ref) == 0;
}

static inline bool ref_is_i31(gc_ref ref)
{
    return ref_bits(ref) & 1;
}

/* In the heap or in static space. */
static inline bool ref_is_object(gc_ref ref)
{
    return !ref_is_null(ref) && !ref_is_i31(ref);
}

static inline bool ref_is_in_heap(gc_ref ref)
{
    return ref_bits(ref) >= HEAP_START && !ref_is_i31(ref);
}

/* Keeps the low 31 bits. */
static inline gc_ref ref_from_i31(uint32_t value)
{
    return ref_from_bits(value << 1 | 1);
}

static inline int32_t ref_i31_signed(gc_ref ref)
{
    GC_ASSERT(ref_is_i31(ref));
    return (int32_t)ref_bits(ref) >> 1;
}

static inline uint32_t ref_i31_unsigned(gc_ref ref)
{
    GC_ASSERT(ref_is_i31(ref));
    return ref_bits(ref) >> 1;
}

static inline bool is_object_address(uint32_t address)
{
    return address >= STATIC_SPACE_START &&
           address % (address < HEAP_START ? OBJECT_HEADER_SIZE : OBJECT_ALIGNMENT) == 0;
}

/* As far as its bits can tell. */
static inline bool ref_is_well_formed(gc_ref ref)
{
    return !ref_is_object(ref) || is_object_address(ref_bits(ref));
}

static inline uint32_t ref_address(gc_ref object)
{
    GC_ASSERT(is_object_address(ref_bits(object)));
    return ref_bits(object);
}

static inline gc_ref ref_from_address(uint32_t address)
{
    GC_ASSERT(is_object_address(address));
    return ref_from_bits(address);
}

/* Between pointers into the low 4 GiB and their 32-bit form. */
static inline void *low_pointer(uint32_t address)
{
    return (void *)(uintptr_t)address;
}

static inline uint32_t low_address(const void *pointer)
{
    GC_ASSERT((uintptr_t)pointer <= UINT32_MAX);
    return (uint32_t)(uintptr_t)pointer;
}

static inline gc_ref ref_from_pointer(const void *object)
{
    return ref_from_address(low_address(object));
}

static inline void *object_at(gc_ref object, uint32_t offset)
{
    return low_pointer(ref_address(object) + offset);
}

static inline const struct shape *object_shape(gc_ref object)
{
    uint32_t header = *(const uint32_t *)object_at(object, 0);
    GC_ASSERT(header >= STATIC_SPACE_START && header < CARD_TABLE_START && header % SHAPE_SIZE == 0);
    return low_pointer(header);
}

static inline uint32_t array_length(gc_ref array)
{
    GC_ASSERT(object_shape(array)->kind == SHAPE_ARRAY);
    return *(const uint32_t *)object_at(array, ARRAY_LENGTH_OFFSET);
}

static inline void *array_data(gc_ref array)
{
    GC_ASSERT(object_shape(array)->kind == SHAPE_ARRAY);
    return object_at(array, ARRAY_DATA_OFFSET);
}
