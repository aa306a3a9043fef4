/* The builtins that make, fill and copy arrays. Across a safepoint, thread->held[0] has the array written to and
 * held[1] the source or the value. */
#include "runtime/exec/builtins.h"
#include "runtime/exec/bulk.h"
#include "runtime/exec/change_log.h"
#include "runtime/exec/instance.h"

uint64_t builtin_array_new(struct thread *thread, const struct shape *shape, uint32_t length)
{
    thread_announce_allocation(thread, ARRAY_DATA_OFFSET + ((size_t)length << shape->element_shift));
    gc_ref array = heap_new_array(&thread->mutator, shape, length);
    if (ref_is_null(array))
        thread_out_of_memory(thread);
    return ref_bits(array);
}

static bool hold_new_array(struct thread *thread, const struct shape *shape, uint32_t length)
{
    thread->held[0] = ref_from_bits(builtin_array_new(thread, shape, length));
    return !ref_is_null(thread->held[0]);
}

static void fill_held(struct thread *thread, uint32_t at, const void *value, uint32_t count)
{
    struct elements elements = elements_of(object_shape(thread->held[0]));
    bulk_fill(thread, location_in_array(&thread->held[0], at, elements), value, count, elements);
}

static void copy_to_held(struct thread *thread, uint32_t at, struct location from, uint32_t count)
{
    struct elements elements = elements_of(object_shape(thread->held[0]));
    bulk_copy(thread, location_in_array(&thread->held[0], at, elements), from, count, elements);
}

static bool check_range(struct thread *thread, gc_ref array, uint32_t at, uint32_t count)
{
    if (ref_is_null(array))
        return thread_trap(thread, TRAP_NULL_ARRAY);
    return (uint64_t)at + count <= array_length(array) || thread_trap(thread, TRAP_ARRAY_BOUNDS);
}

static bool find_data(struct thread *thread, uint32_t segment, uint32_t from, uint64_t size, struct location *found)
{
    struct bytes data = instance_data_segment(thread->instance, segment);
    *found = (struct location){NULL, (uintptr_t)data.data + from};
    return range_fits(from, size, data.size) || thread_trap(thread, TRAP_MEMORY_BOUNDS);
}

static bool find_elements(struct thread *thread, uint32_t segment, uint32_t from, uint32_t count,
                          struct location *found)
{
    const gc_ref *root = instance_element_segment(thread->instance, segment);
    *found = location_in_array(root, from, REFERENCE_ELEMENTS);
    return range_fits(from, count, element_segment_length(*root)) || thread_trap(thread, TRAP_TABLE_BOUNDS);
}

uint64_t builtin_array_new_filled(struct thread *thread, const struct shape *shape, uint32_t length, uint64_t low,
                                  uint64_t high)
{
    uint64_t value[] = {low, shape->element_shift == 4 ? high : 0};
    if (hold_new_array(thread, shape, length) && (value[0] | value[1]))
        fill_held(thread, 0, value, length);
    return ref_bits(thread_drop_held(thread));
}

uint64_t builtin_array_new_filled_ref(struct thread *thread, const struct shape *shape, uint32_t length, gc_ref value)
{
    thread->held[1] = value;
    if (hold_new_array(thread, shape, length) && !ref_is_null(value))
        fill_held(thread, 0, &thread->held[1], length);
    return ref_bits(thread_drop_held(thread));
}

uint64_t builtin_array_new_data(struct thread *thread, const struct shape *shape, uint32_t segment, uint32_t from,
                                uint32_t length)
{
    struct location data;
    if (find_data(thread, segment, from, (uint64_t)length << shape->element_shift, &data) &&
        hold_new_array(thread, shape, length))
        copy_to_held(thread, 0, data, length);
    return ref_bits(thread_drop_held(thread));
}

uint64_t builtin_array_new_elem(struct thread *thread, const struct shape *shape, uint32_t segment, uint32_t from,
                                uint32_t length)
{
    struct location elements;
    if (find_elements(thread, segment, from, length, &elements) && hold_new_array(thread, shape, length))
        copy_to_held(thread, 0, elements, length);
    return ref_bits(thread_drop_held(thread));
}

void builtin_array_fill(struct thread *thread, gc_ref array, uint32_t at, uint64_t low, uint32_t count, uint64_t high)
{
    thread->held[0] = array;
    if (check_range(thread, array, at, count))
        fill_held(thread, at, (uint64_t[]){low, high}, count);
    thread_drop_held(thread);
}

void builtin_array_fill_ref(struct thread *thread, gc_ref array, uint32_t at, gc_ref value, uint32_t count)
{
    thread->held[0] = array;
    thread->held[1] = value;
    if (check_range(thread, array, at, count))
        fill_held(thread, at, &thread->held[1], count);
    thread_drop_held(thread);
}

void builtin_array_copy(struct thread *thread, gc_ref array, uint32_t at, gc_ref source, uint32_t from, uint32_t count)
{
    if (ref_is_null(source)) {
        thread_trap(thread, TRAP_NULL_ARRAY);
        return;
    }
    if (!check_range(thread, array, at, count) || !check_range(thread, source, from, count) || count == 0)
        return;
    struct elements elements = elements_of(object_shape(array));
    if (LIKELY(count <= BULK_PIECE)) {
        change_barrier(thread, array, ARRAY_DATA_OFFSET + ((uint64_t)at << elements.shift), count << elements.shift);
        bulk_copy_piece(thread, array_element(array, at, elements), array_element(source, from, elements), count,
                        elements);
        return;
    }
    thread->held[0] = array;
    thread->held[1] = source;
    copy_to_held(thread, at, location_in_array(&thread->held[1], from, elements), count);
    thread_drop_held(thread);
}

void builtin_array_init_data(struct thread *thread, gc_ref array, uint32_t at, uint32_t segment, uint32_t from,
                             uint32_t count)
{
    struct location data;
    thread->held[0] = array;
    if (check_range(thread, array, at, count) &&
        find_data(thread, segment, from, (uint64_t)count << object_shape(array)->element_shift, &data))
        copy_to_held(thread, at, data, count);
    thread_drop_held(thread);
}

void builtin_array_init_elem(struct thread *thread, gc_ref array, uint32_t at, uint32_t segment, uint32_t from,
                             uint32_t count)
{
    struct location elements;
    thread->held[0] = array;
    if (check_range(thread, array, at, count) && find_elements(thread, segment, from, count, &elements))
        copy_to_held(thread, at, elements, count);
    thread_drop_held(thread);
}
