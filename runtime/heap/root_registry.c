#include "runtime/heap/root_registry.h"

#include "runtime/heap/collector.h"

enum {
    FIRST_IDLE_CAPACITY = 16,
    /* Going idle ends the early reclaim of a set's humongous objects, so such a set waits for this many pauses. */
    HUMONGOUS_GRACE_PAUSES = 8,
};

static_assert(REGION_LIMIT == 64 * 64, "a filter has a row and a column for each region");

/* Idle to active. */

/* The last set fills the hole. If the marker has scanned that one already, it does so again, which does no harm. */
static void make_active(struct root_registry *registry, uint32_t index)
{
    struct root_set *set = registry->idle[index].set;
    registry->idle[index] = registry->idle[--registry->idle_count];
    registry->idle[index].set->idle_number = index + 1;
    if (registry->unmarked_count > registry->idle_count)
        registry->unmarked_count = registry->idle_count;
    list_append(&registry->active, &set->link);
    set->idle_number = 0;
}

/* Roots have no pre barrier, so the marker has to see them before they can change. */
static void activate(struct heap *heap, struct root_set *set)
{
    if (LIKELY(set->idle_number == 0))
        return;
    bool is_marking = cycle_is_marking(&heap->cycle);
    if (is_marking) {
        background_lock(heap);
        if (set->idle_number != 0 && set->idle_number <= heap->root_sets.unmarked_count)
            marker_scan_root_set(heap, set);
    }
    heap_lock(heap);
    if (set->idle_number != 0)
        make_active(&heap->root_sets, set->idle_number - 1);
    heap_unlock(heap);
    if (is_marking)
        background_unlock(heap);
}

static bool may_point_into(struct region_filter filter, const uint64_t *regions)
{
    EACH_SET_BIT(row, filter.rows) {
        if (regions[row] & filter.columns)
            return true;
    }
    return false;
}

void root_registry_activate_for(struct root_registry *registry, const uint64_t *regions)
{
    GC_ASSERT(registry->unmarked_count == 0);
    for (uint32_t index = registry->idle_count; index-- > 0;) {
        if (may_point_into(registry->idle[index].targets, regions))
            make_active(registry, index);
    }
}

void root_registry_activate_all(struct root_registry *registry)
{
    GC_ASSERT(registry->unmarked_count == 0);
    while (registry->idle_count > 0)
        make_active(registry, registry->idle_count - 1);
    budget_free(registry->idle);
    registry->idle = NULL;
    registry->idle_capacity = 0;
}

/* Active to idle. */

struct survey {
    struct root_visitor visitor;
    struct heap *heap;
    struct region_filter targets;
    unsigned attrs; /* Of all the regions that the set points into. */
};

static void survey_roots(struct root_visitor *visitor, gc_ref *slots, size_t count)
{
    struct survey *survey = CONTAINER_OF(visitor, struct survey, visitor);
    for (size_t i = 0; i < count; i++) {
        if (!ref_is_in_heap(slots[i]))
            continue;
        uint32_t region = ref_address(slots[i]) >> REGION_SHIFT;
        survey->targets.rows |= UINT64_C(1) << region / 64;
        survey->targets.columns |= UINT64_C(1) << region % 64;
        survey->attrs |= attr_of(slots[i]);
    }
}

static struct survey survey_set(struct heap *heap, struct root_set *set)
{
    struct survey survey = {.visitor = {survey_roots}, .heap = heap};
    set->kind->visit(set, &survey.visitor);
    return survey;
}

static void untrack_humongous(struct root_visitor *visitor, gc_ref *slots, size_t count)
{
    struct heap *heap = CONTAINER_OF(visitor, struct survey, visitor)->heap;
    for (size_t i = 0; i < count; i++) {
        if (attr_of(slots[i]) & ATTR_HUMONGOUS)
            remembered_stop_tracking(heap, region_of(&heap->regions, ref_address(slots[i])));
    }
}

static bool reserve_idle_place(struct root_registry *registry, struct budget *budget)
{
    if (registry->idle_count < registry->idle_capacity)
        return true;
    uint32_t capacity = MAX(2 * registry->idle_capacity, FIRST_IDLE_CAPACITY);
    struct idle_root_set *idle = budget_realloc(budget, registry->idle, capacity * sizeof *idle);
    if (!idle)
        return false;
    registry->idle = idle;
    registry->idle_capacity = capacity;
    return true;
}

static void try_to_make_idle(struct heap *heap, struct root_set *set)
{
    struct root_registry *registry = &heap->root_sets;
    uint32_t unused_pauses = ++set->unused_pauses;
    struct survey survey = survey_set(heap, set);
    if (survey.attrs & ATTR_YOUNG)
        return;
    if (survey.attrs & ATTR_HUMONGOUS) {
        if (unused_pauses < HUMONGOUS_GRACE_PAUSES)
            return;
        survey.visitor.visit = untrack_humongous;
        set->kind->visit(set, &survey.visitor);
    }
    list_remove(&set->link);
    registry->idle[registry->idle_count++] = (struct idle_root_set){set, survey.targets};
    set->idle_number = registry->idle_count;
}

/* With no memory for the table, sets stay active, which costs only time. */
void root_registry_find_idle(struct heap *heap)
{
    LIST_EACH(set, &heap->root_sets.active, struct root_set, link) {
        if (set->users > 0)
            continue;
        if (!reserve_idle_place(&heap->root_sets, heap->budget))
            return;
        try_to_make_idle(heap, set);
    }
}

bool root_registry_is_sound(struct heap *heap)
{
    for (uint32_t index = 0; index < heap->root_sets.idle_count; index++) {
        const struct idle_root_set *idle = &heap->root_sets.idle[index];
        struct survey survey = survey_set(heap, idle->set);
        if (idle->set->users > 0 || survey.attrs & (ATTR_YOUNG | ATTR_HUMONGOUS) ||
            survey.targets.rows & ~idle->targets.rows || survey.targets.columns & ~idle->targets.columns)
            return false;
    }
    return true;
}

/* Visiting. */

void root_registry_visit_active(struct root_registry *registry, struct root_visitor *visitor)
{
    LIST_EACH(set, &registry->active, struct root_set, link)
        set->kind->visit(set, visitor);
}

void root_registry_visit_idle(struct root_registry *registry, struct root_visitor *visitor)
{
    for (uint32_t index = 0; index < registry->idle_count; index++)
        registry->idle[index].set->kind->visit(registry->idle[index].set, visitor);
}

/* For the sets' owners. */

void root_registry_add(struct root_registry *registry, struct root_set *set, const struct root_set_kind *kind)
{
    *set = (struct root_set){.kind = kind};
    list_append(&registry->active, &set->link);
}

void root_set_add(struct heap *heap, struct root_set *set, const struct root_set_kind *kind)
{
    heap_lock(heap);
    root_registry_add(&heap->root_sets, set, kind);
    heap_unlock(heap);
}

/* Somebody may have read a root since the snapshot, so even a set that is going has to be scanned. */
void root_set_remove(struct heap *heap, struct root_set *set)
{
    activate(heap, set);
    heap_lock(heap);
    list_remove(&set->link);
    heap_unlock(heap);
}

void root_set_hold(struct heap *heap, struct root_set *set)
{
    set->users++;
    atomic_store_explicit(&set->unused_pauses, 0, memory_order_relaxed);
    activate(heap, set);
}

void root_set_release(struct root_set *set)
{
    GC_ASSERT(set->users > 0);
    set->users--;
}

void root_set_enter(struct mutator *mutator, struct root_set *set)
{
    GC_ASSERT(mutator_is_managed(mutator));
    if (set != mutator->entered)
        root_set_hold(mutator->heap, set);
    if (!mutator->entered)
        mutator->entered = set;
    if (set == mutator->entered)
        mutator->entry_count++;
}

void root_set_leave(struct mutator *mutator, struct root_set *set)
{
    GC_ASSERT(mutator_is_managed(mutator));
    if (set == mutator->entered) {
        mutator->entry_count--;
        if (mutator->entry_count > 0)
            return;
        mutator->entered = NULL;
    }
    root_set_release(set);
}
