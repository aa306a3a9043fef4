/* A referent is weak to marking, and to an evacuation that moves the weak object itself. An evacuation that only finds
 * the referent in a remembered set keeps it, and leaves the decision to the next marking. */
#include "runtime/heap/weak.h"

#include "runtime/barrier/barrier.h"
#include "runtime/heap/collector.h"
#include "runtime/heap/handles.h"

const struct shape *weak_shape_new(struct static_arena *statics)
{
    struct shape *shape = static_alloc(statics, sizeof *shape, SHAPE_SIZE);
    uint32_t *supertypes = static_alloc(statics, sizeof *supertypes, sizeof *supertypes);
    if (!shape || !supertypes)
        return NULL;
    *supertypes = low_address(shape);
    *shape = (struct shape){
        .size = sizeof(struct weak_object),
        .kind = SHAPE_WEAK,
        .has_references = true,
        .reference_map = 1U << offsetof(struct weak_object, referent) / sizeof(gc_ref),
        .supertypes = low_address(supertypes),
    };
    return shape;
}

gc_ref heap_new_weak(struct mutator *mutator, gc_ref referent)
{
    struct handle_scope scope = handle_scope_open(mutator);
    gc_handle held = handle_new(mutator, referent);
    gc_ref weak = held.slot ? heap_new_struct(mutator, mutator->heap->weak_shape) : (gc_ref){0};
    if (!ref_is_null(weak))
        ((struct weak_object *)object_at(weak, 0))->referent = handle_get(held);
    handle_scope_close(mutator, scope);
    return weak;
}

gc_ref heap_weak_get(struct mutator *mutator, gc_ref weak)
{
    gc_ref referent = ((const struct weak_object *)object_at(weak, 0))->referent;
    barrier_weak_load(mutator, referent);
    return referent;
}

struct settler {
    struct root_visitor visitor;
    struct heap *heap;
    survivor_function *survivor;
};

static void settle_handles(struct root_visitor *visitor, gc_ref *slots, size_t count)
{
    const struct settler *settler = CONTAINER_OF(visitor, struct settler, visitor);
    for (size_t i = 0; i < count; i++)
        slots[i] = settler->survivor(settler->heap, slots[i]);
}

void weak_settle(struct heap *heap, gc_ref list, survivor_function *survivor)
{
    for (struct weak_object *weak = object_at(list, 0); weak; weak = object_at(weak->next_found, 0)) {
        gc_ref referent = survivor(heap, weak->referent);
        if (referent.bits == weak->referent.bits)
            continue;
        weak->referent = referent;
        remembered_add_if_mature(heap, low_address(&weak->referent), referent);
    }
    struct settler settler = {{settle_handles}, heap, survivor};
    handle_table_visit(&heap->weak_handles, &settler.visitor);
}
