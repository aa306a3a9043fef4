#include "runtime/heap/handles.h"

#include "runtime/heap/collector.h"

struct handle_scope handle_scope_open(struct mutator *mutator)
{
    return (struct handle_scope){mutator->handles, mutator->handles->count};
}

void handle_scope_close(struct mutator *mutator, struct handle_scope scope)
{
    while (mutator->handles != scope.block) {
        struct handle_block *block = mutator->handles;
        mutator->handles = block->previous;
        budget_free(block);
    }
    scope.block->count = scope.count;
}

gc_handle handle_new(struct mutator *mutator, gc_ref ref)
{
    GC_ASSERT(mutator_is_managed(mutator) && ref_is_well_formed(ref));
    struct handle_block *block = mutator->handles;
    if (UNLIKELY(block->count == HANDLE_BLOCK_CAPACITY)) {
        block = budget_alloc(mutator->heap->budget, sizeof *block);
        if (!block)
            return (gc_handle){NULL};
        block->previous = mutator->handles;
        mutator->handles = block;
    }
    block->slots[block->count] = ref;
    return (gc_handle){&block->slots[block->count++]};
}

/* Each chunk of a table is twice as long as the one before, so there are few to search. A free slot holds the link to
 * the next, tagged as an i31. */

enum { FIRST_CHUNK_LENGTH = 64 };

static uint32_t chunk_length(uint32_t chunk)
{
    return (uint32_t)FIRST_CHUNK_LENGTH << chunk;
}

static uint32_t chunk_start(uint32_t chunk)
{
    return chunk_length(chunk) - FIRST_CHUNK_LENGTH;
}

static gc_ref *slot_by_number(const struct handle_table *table, uint32_t number)
{
    uint32_t chunk = 31 - __builtin_clz(number / FIRST_CHUNK_LENGTH + 1);
    return &table->chunks[chunk][number - chunk_start(chunk)];
}

static uint32_t number_of_slot(const struct handle_table *table, const gc_ref *slot)
{
    for (uint32_t chunk = 0; chunk < table->chunk_count; chunk++) {
        size_t index = ((uintptr_t)slot - (uintptr_t)table->chunks[chunk]) / sizeof *slot;
        if (index < chunk_length(chunk))
            return chunk_start(chunk) + index;
    }
    UNREACHABLE();
}

static void link_free_slot(struct handle_table *table, uint32_t number)
{
    *slot_by_number(table, number) = ref_from_i31(table->first_free);
    table->first_free = number + 1;
}

/* Adds nothing if there is no memory. */
static void add_chunk(struct handle_table *table, struct budget *budget)
{
    uint32_t chunk = table->chunk_count;
    if (chunk == HANDLE_CHUNK_LIMIT)
        return;
    table->chunks[chunk] = budget_alloc(budget, chunk_length(chunk) * sizeof(gc_ref));
    if (!table->chunks[chunk])
        return;
    table->chunk_count++;
    for (uint32_t i = chunk_length(chunk); i-- > 0;)
        link_free_slot(table, chunk_start(chunk) + i);
}

static gc_ref *take_slot(struct heap *heap, struct handle_table *table, gc_ref ref)
{
    GC_ASSERT(ref_is_well_formed(ref));
    gc_ref *slot = NULL;
    heap_lock(heap);
    if (!table->first_free)
        add_chunk(table, heap->budget);
    if (table->first_free) {
        slot = slot_by_number(table, table->first_free - 1);
        table->first_free = ref_i31_unsigned(*slot);
        *slot = ref;
    }
    heap_unlock(heap);
    return slot;
}

static void return_slot(struct heap *heap, struct handle_table *table, const gc_ref *slot)
{
    if (!slot)
        return;
    heap_lock(heap);
    link_free_slot(table, number_of_slot(table, slot));
    heap_unlock(heap);
}

void handle_table_visit(const struct handle_table *table, struct root_visitor *visitor)
{
    for (uint32_t chunk = 0; chunk < table->chunk_count; chunk++)
        visitor->visit(visitor, table->chunks[chunk], chunk_length(chunk));
}

void handle_table_free(struct handle_table *table)
{
    for (uint32_t chunk = 0; chunk < table->chunk_count; chunk++)
        budget_free(table->chunks[chunk]);
}

gc_handle handle_new_global(struct mutator *mutator, gc_ref ref)
{
    return (gc_handle){take_slot(mutator->heap, &mutator->heap->global_handles, ref)};
}

void handle_free_global(struct mutator *mutator, gc_handle handle)
{
    return_slot(mutator->heap, &mutator->heap->global_handles, handle.slot);
}

gc_weak_handle handle_new_weak(struct mutator *mutator, gc_ref ref)
{
    return (gc_weak_handle){take_slot(mutator->heap, &mutator->heap->weak_handles, ref)};
}

gc_ref handle_get_weak(struct mutator *mutator, gc_weak_handle handle)
{
    return weak_load(mutator, handle.weak_slot);
}

void handle_free_weak(struct mutator *mutator, gc_weak_handle handle)
{
    return_slot(mutator->heap, &mutator->heap->weak_handles, handle.weak_slot);
}
