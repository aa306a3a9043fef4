#include "runtime/heap/inspect.h"

#include "runtime/heap/collector.h"
#include "runtime/heap/walk.h"

struct inspection {
    struct walk walk;
    const struct heap_inspector *inspector;
};

static bool is_in_use(const struct region *region)
{
    return region_is_young(region) || region_is_mature(region);
}

static struct region_summary summarize(struct regions *regions, const struct region *region)
{
    if (!is_in_use(region))
        return (struct region_summary){.address = region_bottom(regions, region), .is_free = true};
    return (struct region_summary){
        .address = region_bottom(regions, region),
        .space = region_space(region),
        .used_bytes = region_used(regions, region),
        .live_bytes = region_is_all_dead(region) ? 0 : region_live_bytes(regions, region),
        .remembered_slots = region->remembered.count,
        .pinned = region->pins > 0,
        .candidate = *region_attr(regions, region) & ATTR_CANDIDATE,
    };
}

static void report_regions(struct regions *regions, const struct heap_inspector *inspector)
{
    uint32_t end = regions->end;
    while (end > FIRST_REGION && !is_in_use(&regions->all[end - 1]))
        end--;
    for (uint32_t index = FIRST_REGION; index < end; index++) {
        struct region_summary summary = summarize(regions, &regions->all[index]);
        inspector->region(inspector->context, &summary);
    }
}

static void report_object(struct walk *walk, gc_ref object, gc_ref holder)
{
    const struct heap_inspector *inspector = CONTAINER_OF(walk, struct inspection, walk)->inspector;
    inspector->object(inspector->context, object, object_size(object, object_shape(object)), holder);
}

bool heap_inspect(struct mutator *mutator, const struct heap_inspector *inspector)
{
    struct heap *heap = mutator->heap;
    struct inspection inspection = {{.reach = report_object}, inspector};
    pause_stop_world(heap, mutator);
    if (inspector->region)
        report_regions(&heap->regions, inspector);
    bool is_complete = true;
    if (inspector->object)
        is_complete = walk_heap(heap, &inspection.walk, heap->budget);
    safepoint_end(heap);
    return is_complete;
}
