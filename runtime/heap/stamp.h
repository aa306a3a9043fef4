/* Stamps, which the objects of durable instances have. A stamp is 4 bytes: the object's id in the saved state, shifted
 * left by one, or 0 until it has been saved. It moves with the object, and means nothing to the collector.
 *
 * What has not been written since it was saved is watched, and the change barrier logs the first write to it. For an
 * array that goes by chunks, and for any other object by the low bit of its stamp.
 *
 *     struct    header | stamp  | fields
 *     array     header | length | elements | stamp, unaligned | a byte for each chunk, 1 if it is watched */
#pragma once

#include "runtime/heap/object.h"

enum {
    STAMP_SIZE = 4,
    STAMP_WATCHED = 1,
    STRUCT_STAMP_OFFSET = OBJECT_HEADER_SIZE,
    CHUNK_SHIFT = 9,
    CHUNK_SIZE = 1 << CHUNK_SHIFT,
};

/* For elements of that many bytes in all. The position just past the last element is in a chunk too. */
static inline uint64_t chunk_count(uint64_t elements_size)
{
    return (elements_size >> CHUNK_SHIFT) + 1;
}

static inline uint64_t array_size(const struct shape *shape, uint32_t length)
{
    uint64_t size = (uint64_t)length << shape->element_shift;
    if (UNLIKELY(shape->stamp_offset))
        size += STAMP_SIZE + chunk_count(size);
    return align_up(ARRAY_DATA_OFFSET + size, OBJECT_ALIGNMENT);
}

static inline uint32_t array_elements_size(gc_ref array)
{
    return array_length(array) << object_shape(array)->element_shift;
}

static inline uint8_t *stamp_address(gc_ref object)
{
    const struct shape *shape = object_shape(object);
    GC_ASSERT(shape->stamp_offset);
    return object_at(object, shape->stamp_offset + (shape->kind == SHAPE_ARRAY ? array_elements_size(object) : 0));
}

static inline uint32_t stamp_id(gc_ref object)
{
    uint32_t stamp;
    memcpy(&stamp, stamp_address(object), sizeof stamp);
    return stamp >> 1;
}

static inline void stamp_set_id(gc_ref object, uint32_t id)
{
    uint32_t stamp = id << 1;
    memcpy(stamp_address(object), &stamp, sizeof stamp);
}

/* The byte whose STAMP_WATCHED bit is the chunk's. Any object but an array is one chunk. */
static inline uint8_t *watch_byte(gc_ref object, uint32_t chunk)
{
    return stamp_address(object) + (object_shape(object)->kind == SHAPE_ARRAY ? STAMP_SIZE + chunk : 0);
}

static inline void object_watch_whole(gc_ref object)
{
    if (object_shape(object)->kind == SHAPE_ARRAY)
        memset(watch_byte(object, 0), STAMP_WATCHED, chunk_count(array_elements_size(object)));
    else
        *watch_byte(object, 0) |= STAMP_WATCHED;
}
