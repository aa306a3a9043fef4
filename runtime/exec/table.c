/* Tables, and the builtins that work on them. */
#include "runtime/exec/builtins.h"
#include "runtime/exec/bulk.h"
#include "runtime/exec/module.h"
#include "runtime/exec/runtime.h"
#include "runtime/exec/storage.h"

static struct location element_location(const struct table *table, uint64_t index)
{
    return location_in_array(&table->elements, index, REFERENCE_ELEMENTS);
}

bool table_open(struct thread *thread, struct table *table, const struct module *module, uint32_t index,
                const gc_ref *initial)
{
    const struct wasm_limits *limits = &module->wasm->tables[index].limits;
    if (limits->minimum > TABLE_SIZE_LIMIT)
        return thread_fail(thread, FAULT_LIMIT, "a table is larger than the limit of %d elements", TABLE_SIZE_LIMIT);
    *table = (struct table){
        .elements = module->tables[index].constant,
        .size = limits->minimum,
        .max_size = MIN(limits->maximum, TABLE_SIZE_LIMIT),
        .is_64 = limits->is_64,
    };
    if (!ref_is_null(table->elements))
        return true;
    table->elements = ref_from_bits(builtin_array_new(thread, thread->vm->table_shape, table->size));
    if (ref_is_null(table->elements))
        return false;
    if (ref_is_null(*initial))
        return true;
    return bulk_fill(thread, element_location(table, 0), initial, table->size, REFERENCE_ELEMENTS);
}

/* Room for `size` elements, and for as many as `wanted` if the table may grow that far. Null if there is no memory. */
static gc_ref try_new_elements(struct thread *thread, const struct table *table, uint32_t size, uint32_t wanted)
{
    return heap_try_new_array(&thread->mutator, thread->vm->table_shape, MAX(size, MIN(wanted, table->max_size)));
}

/* The capacity grows by a factor even when memory is tight, so that many small steps stay cheap. */
static bool reserve(struct thread *thread, struct table *table, uint32_t size)
{
    uint32_t capacity = array_length(table->elements), ample = capacity + capacity / 2;
    if (size <= capacity)
        return true;
    thread->held[0] = try_new_elements(thread, table, size, ample);
    if (ref_is_null(thread->held[0]) && size < ample)
        thread->held[0] = try_new_elements(thread, table, size, capacity + capacity / 16);
    if (ref_is_null(thread->held[0]))
        return false;
    if (!bulk_copy(thread, location_in_array(&thread->held[0], 0, REFERENCE_ELEMENTS), element_location(table, 0),
                   table->size, REFERENCE_ELEMENTS))
        return false;
    table->elements = thread->held[0];
    return true;
}

uint64_t builtin_table_grow(struct thread *thread, gc_ref value, uint64_t count, uint32_t index)
{
    struct table *table = instance_table(thread->instance, index);
    uint32_t old_size = table->size;
    thread->held[1] = value;
    bool grown = count <= table->max_size - old_size;
    if (grown)
        grown = reserve(thread, table, old_size + count);
    if (grown)
        grown = bulk_fill(thread, element_location(table, old_size), &thread->held[1], count, REFERENCE_ELEMENTS);
    thread_drop_held(thread);
    if (!grown)
        return table->is_64 ? UINT64_MAX : UINT32_MAX;
    table->size += count;
    return old_size;
}

static bool check_range(struct thread *thread, uint64_t at, uint64_t count, uint32_t size)
{
    return range_fits(at, count, size) || thread_trap(thread, TRAP_TABLE_BOUNDS);
}

void builtin_table_fill(struct thread *thread, uint64_t at, gc_ref value, uint64_t count, uint32_t index)
{
    const struct table *table = instance_table(thread->instance, index);
    thread->held[1] = value;
    if (check_range(thread, at, count, table->size))
        bulk_fill(thread, element_location(table, at), &thread->held[1], count, REFERENCE_ELEMENTS);
    thread_drop_held(thread);
}

void builtin_table_copy(struct thread *thread, uint64_t at, uint64_t from, uint64_t count, uint32_t index,
                        uint32_t source_index)
{
    const struct table *table = instance_table(thread->instance, index);
    const struct table *source = instance_table(thread->instance, source_index);
    if (check_range(thread, at, count, table->size) && check_range(thread, from, count, source->size))
        bulk_copy(thread, element_location(table, at), element_location(source, from), count, REFERENCE_ELEMENTS);
}

void builtin_table_init(struct thread *thread, uint64_t at, uint32_t from, uint32_t count, uint32_t index,
                        uint32_t segment)
{
    const struct table *table = instance_table(thread->instance, index);
    const gc_ref *source = instance_element_segment(thread->instance, segment);
    if (check_range(thread, at, count, table->size) &&
        check_range(thread, from, count, element_segment_length(*source)))
        bulk_copy(thread, element_location(table, at), location_in_array(source, from, REFERENCE_ELEMENTS), count,
                  REFERENCE_ELEMENTS);
}

void builtin_elem_drop(struct thread *thread, uint32_t segment)
{
    *instance_element_segment(thread->instance, segment) = NULL_REF;
}
