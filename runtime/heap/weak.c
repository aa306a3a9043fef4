/* A referent is weak to marking, and to an evacuation that moves the weak object itself. An evacuation that only finds
 * the referent in a remembered set keeps it, and leaves the decision to the next marking. */
#include "runtime/heap/weak.h"

#include "runtime/heap/barrier_queues.h"
#include "runtime/heap/collector.h"
#include "runtime/heap/handles.h"

const struct shape *weak_shape_new(struct static_arena *statics)
{
    struct shape *shape = static_alloc(statics, sizeof *shape, SHAPE_SIZE);
    if (!shape)
        return NULL;
    *shape = (struct shape){
        .size = sizeof(struct weak_object),
        .kind = SHAPE_WEAK,
        .has_references = true,
        .stamp_offset = offsetof(struct weak_object, stamp),
        .reference_map = 1U << offsetof(struct weak_object, referent) / sizeof(gc_ref),
    };
    return shape;
}

const struct shape *heap_weak_shape(const struct heap *heap)
{
    return heap->weak_shape;
}

gc_ref heap_new_weak(struct mutator *mutator, gc_ref referent)
{
    struct handle_scope scope = handle_scope_open(mutator);
    gc_handle held = handle_new(mutator, referent);
    gc_ref weak = held.slot ? heap_new_struct(mutator, mutator->heap->weak_shape) : NULL_REF;
    if (!ref_is_null(weak))
        weak_object_of(weak)->referent = handle_get(held);
    handle_scope_close(mutator, scope);
    return weak;
}

/* The snapshot has no weak edges, so the marker has to hear of a referent that a mutator takes hold of. */
static enum barrier_outcome run_load_barrier(struct mutator *mutator, gc_ref referent)
{
    if (!mutator->marking)
        return OUTCOME_INACTIVE;
    if (!ref_is_in_heap(referent))
        return OUTCOME_NULL;
    mutator_enqueue_satb(mutator, BARRIER_WEAK_LOAD, referent);
    return OUTCOME_ENQUEUED;
}

/* The slot may yet hold a dead referent. The marks say so, but start to go once the phase is over, so the phase is read
 * again after them, as in a seqlock. It begins only in a pause, and by its end the slot is right. */
static TOLERATES_RACES gc_ref load_while_clearing(struct heap *heap, const gc_ref *slot)
{
    gc_ref referent = *(const volatile gc_ref *)slot;
    bool is_dead = ref_is_in_heap(referent) && marker_may_lack(heap, ref_address(referent));
    atomic_thread_fence(memory_order_acquire);
    if (heap->cycle.phase != CYCLE_CLEARING)
        return *(const volatile gc_ref *)slot;
    return is_dead ? NULL_REF : referent;
}

gc_ref weak_load(struct mutator *mutator, const gc_ref *slot)
{
    struct heap *heap = mutator->heap;
    gc_ref referent = UNLIKELY(heap->cycle.phase == CYCLE_CLEARING) ? load_while_clearing(heap, slot) : *slot;
    mutator_count_barrier(mutator, BARRIER_WEAK_LOAD, run_load_barrier(mutator, referent));
    return referent;
}

gc_ref heap_weak_get(struct mutator *mutator, gc_ref weak)
{
    GC_ASSERT(object_shape(weak)->kind == SHAPE_WEAK);
    return weak_load(mutator, &weak_object_of(weak)->referent);
}

struct processor {
    struct root_visitor visitor;
    struct heap *heap;
    survivor_function *survivor;
};

static void update_handles(struct root_visitor *visitor, gc_ref *slots, size_t count)
{
    const struct processor *processor = CONTAINER_OF(visitor, struct processor, visitor);
    for (size_t i = 0; i < count; i++)
        slots[i] = processor->survivor(processor->heap, slots[i]);
}

void weak_process(struct heap *heap, gc_ref list, survivor_function *survivor)
{
    for (; !ref_is_null(list); list = weak_object_of(list)->next_discovered) {
        struct weak_object *weak = weak_object_of(list);
        gc_ref referent = survivor(heap, weak->referent);
        if (ref_equal(referent, weak->referent))
            continue;
        weak->referent = referent;
        remembered_add_if_mature(heap, low_address(&weak->referent), referent);
    }
    struct processor processor = {{update_handles}, heap, survivor};
    handle_table_visit(&heap->weak_handles, &processor.visitor);
}
