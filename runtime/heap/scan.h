/* Walking the inside of an object. A slot is named by its address. */
#pragma once

#include "runtime/heap/address_space.h"
#include "runtime/heap/bitmap.h"
#include "runtime/heap/stamp.h"

/* For the functions that visitors are passed to, and for the visitors, so that each walk becomes a plain loop. */
#define ALWAYS_INLINE inline __attribute__((always_inline))
/* For a function that reads what mutators write meanwhile, where either value will do. Generated code stores without
 * the thread sanitizer's knowledge, so atomics would tell it nothing. */
#define TOLERATES_RACES __attribute__((no_sanitize("thread")))

enum { SHORT_MAP_SIZE = 256 };

/* An object of kind SHAPE_WEAK. Its shape names `referent` as a reference, and tracers make the exception. */
struct weak_object {
    uint32_t header;
    gc_ref referent;
    gc_ref next_discovered; /* In the list of the tracer that last met it. */
    uint32_t stamp;
};

static inline struct weak_object *weak_object_of(gc_ref object)
{
    return object_at(object, 0);
}

static inline gc_ref *slot_at(uint32_t slot)
{
    GC_ASSERT(slot >= HEAP_START && slot % sizeof(gc_ref) == 0);
    return low_pointer(slot);
}

static inline TOLERATES_RACES gc_ref slot_load(uint32_t slot)
{
    return ref_from_bits(*(const volatile uint32_t *)low_pointer(slot));
}

static inline uint32_t *object_header(gc_ref object)
{
    return object_at(object, 0);
}

/* In a pause, the header of an object that has been copied is the copy's address, which no shape's can be. */
static inline bool header_is_forwarded(uint32_t header)
{
    return header >= HEAP_START;
}

static inline uint32_t object_size(gc_ref object, const struct shape *shape)
{
    return shape->kind == SHAPE_ARRAY ? (uint32_t)array_size(shape, array_length(object)) : shape->size;
}

typedef void slot_visitor(void *context, uint32_t slot);

static ALWAYS_INLINE void visit_slot_range(uint32_t first, uint32_t count, slot_visitor *visit, void *context)
{
    for (uint32_t slot = first; slot != first + count * sizeof(gc_ref); slot += sizeof(gc_ref))
        visit(context, slot);
}

static ALWAYS_INLINE void visit_slot_word(uint32_t first, uint64_t word, slot_visitor *visit, void *context)
{
    EACH_SET_BIT(bit, word)
        visit(context, first + bit * sizeof(gc_ref));
}

static ALWAYS_INLINE void object_visit_slots(gc_ref object, const struct shape *shape, slot_visitor *visit,
                                             void *context)
{
    if (!shape->has_references)
        return;
    if (shape->kind == SHAPE_ARRAY) {
        visit_slot_range(ref_address(object) + ARRAY_DATA_OFFSET, array_length(object), visit, context);
    } else if (LIKELY(shape->size <= SHORT_MAP_SIZE)) {
        visit_slot_word(ref_address(object), shape->reference_map, visit, context);
    } else {
        for (uint32_t offset = 0; offset < shape->size; offset += SHORT_MAP_SIZE)
            visit_slot_word(ref_address(object) + offset, shape->long_reference_map[offset / SHORT_MAP_SIZE], visit,
                            context);
    }
}

/* Enters an object that has become old in the slot map. */
static ALWAYS_INLINE void object_map_slots(uint64_t *slot_map, gc_ref object, const struct shape *shape)
{
    if (!shape->has_references)
        return;
    if (shape->kind == SHAPE_ARRAY) {
        bitmap_set_range(slot_map, (ref_address(object) + ARRAY_DATA_OFFSET) >> SLOT_SHIFT, array_length(object));
    } else if (LIKELY(shape->size <= SHORT_MAP_SIZE)) {
        bitmap_set_pattern(slot_map, ref_address(object) >> SLOT_SHIFT, shape->reference_map);
    } else {
        for (uint32_t offset = 0; offset < shape->size; offset += SHORT_MAP_SIZE)
            bitmap_set_pattern(slot_map, (ref_address(object) + offset) >> SLOT_SHIFT,
                               shape->long_reference_map[offset / SHORT_MAP_SIZE]);
    }
}

static inline bool object_is_marked(const uint64_t *marks, gc_ref object)
{
    return bitmap_test(marks, ref_address(object) >> GRANULE_SHIFT);
}

static inline void object_mark_whole(uint64_t *marks, gc_ref object, uint32_t size)
{
    bitmap_set_range(marks, ref_address(object) >> GRANULE_SHIFT, size >> GRANULE_SHIFT);
}

/* `from` is not inside an object. Gives `end` if there is none. */
static inline uint32_t next_marked_object(const uint64_t *marks, uint32_t from, uint32_t end)
{
    return bitmap_next(marks, from >> GRANULE_SHIFT, end >> GRANULE_SHIFT) << GRANULE_SHIFT;
}
