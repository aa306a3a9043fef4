/* Opening and closing the heap, and the collections that its owner asks for. */
#include "runtime/heap/heap.h"

#include "runtime/heap/collector.h"

#include <sys/mman.h>

static void set_options(struct heap *heap, const struct heap_options *options)
{
    heap->options = *options;
    heap->regions.poisons = options->verify;
}

/* Mapped rather than allocated, because most of it is tables of which a small heap touches a page each. */
static struct heap *map_heap(void)
{
    struct heap *heap = mmap(NULL, sizeof *heap, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return heap == MAP_FAILED ? NULL : heap;
}

struct heap *heap_open(const struct heap_options *options, const struct heap_hooks *hooks, struct budget *budget,
                       struct counters *counters, struct fault *fault)
{
    struct heap *heap = map_heap();
    if (!heap) {
        fault_out_of_memory(fault);
        return NULL;
    }
    heap->hooks = hooks ? *hooks : (struct heap_hooks){0};
    heap->budget = heap->statics.budget = budget;
    heap->counters = counters ? counters : &heap->private_counters;
    if (!regions_open(&heap->regions, budget, heap->counters, fault)) {
        munmap(heap, sizeof *heap);
        return NULL;
    }
    pthread_mutex_init(&heap->lock, NULL);
    pthread_mutex_init(&heap->background.lock, NULL);
    pthread_mutex_init(&heap->background.gate, NULL);
    pthread_cond_init(&heap->background.wakeup, NULL);
    pthread_cond_init(&heap->safepoint.arrived, NULL);
    pthread_cond_init(&heap->safepoint.resumed, NULL);
    list_init(&heap->mutators);
    list_init(&heap->awake_mutators);
    list_init(&heap->root_sets.active);
    set_options(heap, options);
    remembered_init(&heap->remembered);
    policy_init(heap);
    heap->weak_shape = weak_shape_new(&heap->statics);
    if (!heap->weak_shape) {
        heap_close(heap);
        fault_out_of_memory(fault);
        return NULL;
    }
    return heap;
}

void heap_close(struct heap *heap)
{
    background_end_thread(heap);
    retirements_release_all(&heap->retirements);
    marker_reset(heap);
    remembered_reset(heap);
    word_list_free(&heap->cycle.candidates, heap->budget);
    evacuation_free_lists(heap);
    holes_reset(heap, REGION_SIZE);
    budget_free(heap->root_sets.idle);
    identities_free(&heap->identities);
    handle_table_free(&heap->global_handles);
    handle_table_free(&heap->weak_handles);
    static_arena_close(&heap->statics);
    static_space_reset();
    regions_close(&heap->regions);
    pthread_cond_destroy(&heap->safepoint.resumed);
    pthread_cond_destroy(&heap->safepoint.arrived);
    pthread_cond_destroy(&heap->background.wakeup);
    pthread_mutex_destroy(&heap->background.gate);
    pthread_mutex_destroy(&heap->background.lock);
    pthread_mutex_destroy(&heap->lock);
    munmap(heap, sizeof *heap);
}

void heap_configure(struct heap *heap, const struct heap_options *options)
{
    pause_stop_world(heap, NULL);
    set_options(heap, options);
    safepoint_end(heap);
}

void heap_visit_active_roots(struct heap *heap, struct root_visitor *visitor)
{
    root_registry_visit_active(&heap->root_sets, visitor);
    handle_table_visit(&heap->global_handles, visitor);
}

void heap_visit_roots(struct heap *heap, struct root_visitor *visitor)
{
    heap_visit_active_roots(heap, visitor);
    root_registry_visit_idle(&heap->root_sets, visitor);
}

void heap_pin(struct mutator *mutator, gc_ref object)
{
    if (ref_is_in_heap(object))
        region_of(&mutator->heap->regions, ref_address(object))->pins++;
}

void heap_unpin(struct mutator *mutator, gc_ref object)
{
    if (!ref_is_in_heap(object))
        return;
    struct region *region = region_of(&mutator->heap->regions, ref_address(object));
    GC_ASSERT(region->pins > 0);
    region->pins--;
}

/* A cycle that is running has an old snapshot, so a new one follows it. */
static void run_cycle(struct mutator *mutator, enum pause_cause cause, enum marking_request marking)
{
    struct heap *heap = mutator->heap;
    for (uint64_t number = heap->cycle.started; heap->cycle.started == number;) {
        background_finish_cycle(mutator);
        pause_young(heap, mutator, cause, marking);
    }
    background_finish_cycle(mutator);
}

void heap_collect(struct mutator *mutator, enum collection_kind kind, enum pause_cause cause)
{
    struct heap *heap = mutator->heap;
    switch (kind) {
    case COLLECTION_YOUNG:
        while (!pause_young(heap, mutator, cause, MARKING_IF_DUE))
            continue;
        break;
    case COLLECTION_MARK: run_cycle(mutator, cause, MARKING_NOW); break;
    case COLLECTION_MIXED:
        run_cycle(mutator, cause, MARKING_THOROUGH);
        for (uint64_t number = heap->cycle.started; heap->cycle.started == number && heap->cycle.phase == CYCLE_MIXING;)
            pause_young(heap, mutator, cause, MARKING_IF_DUE);
        break;
    default:
        while (!pause_full(heap, mutator, cause, &(struct full_collection){0}))
            continue;
    }
}

void heap_release_spare(struct heap *heap)
{
    while (regions_release_spare(&heap->regions, 0, 1))
        continue;
}

void heap_shrink(struct heap *heap)
{
    heap->promotion_region = NULL;
    EACH_REGION(region, &heap->regions) {
        if (region_is_mature(region) && region->capacity - region_used(&heap->regions, region) > REGION_SIZE / 64)
            region_trim(&heap->regions, region);
    }
    evacuation_free_lists(heap);
    holes_reset(heap, REGION_SIZE);
    remembered_trim(heap);
    identities_trim(heap);
}

uint64_t heap_matured_bytes(const struct heap *heap)
{
    return heap->matured_bytes;
}

void heap_abandon(struct heap *heap, uint64_t matured_before)
{
    uint64_t most = heap->matured_bytes - matured_before;
    if (most > 0)
        heap->abandoned_bytes += MIN(most, regions_mature_bytes(&heap->regions));
}

void heap_trim(struct mutator *mutator)
{
    struct heap *heap = mutator->heap;
    if (policy_is_marking_due_when_idle(heap)) {
        heap_collect(mutator, COLLECTION_MIXED, CAUSE_IDLE);
        pause_stop_world(heap, mutator);
        retirements_release_unused(&heap->retirements);
        heap_shrink(heap);
        safepoint_end(heap);
    }
    mutator->tlab_size = 0;
    mutator_enter_native(mutator);
    background_end_thread(heap);
    heap_release_spare(heap);
    mutator_leave_native(mutator);
}
