/* Its memory is not charged to the tenant, so that switching it on does not change what fits. */
#include "runtime/heap/verify.h"

#include "runtime/heap/card_table.h"
#include "runtime/heap/collector.h"
#include "runtime/heap/walk.h"

#include <stdio.h>
#include <stdlib.h>

struct verifier {
    struct walk walk;
    struct heap *heap;
    enum verification verification;
    uint64_t *covered; /* By slot, from HEAP_START: in the right remembered set, or on a queued card. */
    struct fault fault;
};

static bool fail(struct verifier *verifier, uint32_t slot, gc_ref ref, const char *problem)
{
    if (verifier->fault.kind != FAULT_NONE)
        return false;
    if (slot)
        return fault_set(&verifier->fault, FAULT_INTERNAL, "slot %#x holds %#x, %s", slot, ref_bits(ref), problem);
    return fault_set(&verifier->fault, FAULT_INTERNAL, "a root holds %#x, %s", ref_bits(ref), problem);
}

static bool is_shape(uint32_t header)
{
    if (header % SHAPE_SIZE || !static_space_contains(header))
        return false;
    const struct shape *shape = low_pointer(header);
    return shape->kind <= SHAPE_HOST && shape->size >= OBJECT_ALIGNMENT && shape->size % OBJECT_ALIGNMENT == 0;
}

/* What is wrong with a reference, or NULL. */
static const char *diagnose(struct regions *regions, gc_ref ref)
{
    if (!ref_is_object(ref))
        return NULL;
    if (!ref_is_in_heap(ref))
        return static_space_contains(ref_bits(ref)) ? NULL : "which is in no static arena";
    const struct region *region = region_of(regions, ref_bits(ref));
    if (ref_bits(ref) % OBJECT_ALIGNMENT)
        return "which is not aligned";
    if (!region_holds_objects(region) || ref_bits(ref) >= region->top)
        return "which is in free space";
    if (!is_shape(*object_header(ref)))
        return "which has no header";
    if (region->kind == REGION_HUMONGOUS)
        return ref_bits(ref) == region->humongous ? NULL : "which is inside a humongous object";
    return object_size(ref, object_shape(ref)) <= region->top - ref_bits(ref) ? NULL : "which overruns its region";
}

/* What is reachable. */

static bool check_reference(struct walk *walk, uint32_t slot, gc_ref ref)
{
    struct verifier *verifier = CONTAINER_OF(walk, struct verifier, walk);
    struct regions *regions = &verifier->heap->regions;
    const char *problem = diagnose(regions, ref);
    if (problem)
        return fail(verifier, slot, ref, problem);
    bool is_mapped = region_is_mature(region_of(regions, slot)) && !mapping_is_pending(verifier->heap, slot);
    if (slot && is_mapped != bitmap_test(regions->tables.slots, slot >> SLOT_SHIFT))
        return fail(verifier, slot, ref, "but the slot map is wrong about it");
    if (slot && region_is_young(region_of(regions, slot)) != (*card_at(slot >> CARD_SHIFT) == CARD_YOUNG))
        return fail(verifier, slot, ref, "but its card is of the wrong generation");
    return true;
}

static void check_object(struct walk *walk, gc_ref object, gc_ref holder)
{
    struct verifier *verifier = CONTAINER_OF(walk, struct verifier, walk);
    int phase = verifier->heap->cycle.phase;
    bool is_marking_done =
        verifier->verification == VERIFY_MARKS || phase == CYCLE_CLEARING || phase == CYCLE_SCRUBBING;
    if (is_marking_done && ref_is_null(marker_survivor(verifier->heap, object)) && verifier->fault.kind == FAULT_NONE)
        fault_set(&verifier->fault, FAULT_INTERNAL, "marking missed %#x, which %#x holds", ref_address(object),
                  ref_bits(holder));
}

/* Remembered sets. */

static size_t slot_number(uint32_t slot)
{
    return (slot - HEAP_START) >> SLOT_SHIFT;
}

/* `region` is NULL for the young set. */
static void cover_set(struct verifier *verifier, const struct word_list *set, const struct region *region)
{
    struct regions *regions = &verifier->heap->regions;
    for (size_t i = 0; i < set->count; i++) {
        uint32_t slot = set->words[i];
        if (!bitmap_test(regions->tables.slots, slot >> SLOT_SHIFT))
            continue;
        const struct region *target = region_of(regions, ref_bits(*slot_at(slot)));
        if (region ? target == region : region_is_young(target))
            bitmap_set(verifier->covered, slot_number(slot));
    }
}

static void cover_cards(struct verifier *verifier, const struct word_list *cards)
{
    for (size_t i = 0; i < cards->count; i++)
        verifier->covered[slot_number(cards->words[i] << CARD_SHIFT) / 64] = UINT64_MAX;
}

static void cover_all(struct verifier *verifier)
{
    struct heap *heap = verifier->heap;
    cover_cards(verifier, &heap->remembered.new_cards);
    cover_cards(verifier, &heap->remembered.old_cards);
    cover_set(verifier, &heap->remembered.young, NULL);
    EACH_REGION(region, &heap->regions)
        cover_set(verifier, &region->remembered, region);
}

static ALWAYS_INLINE void check_mapped_slot(void *context, uint32_t slot)
{
    struct verifier *verifier = context;
    struct heap *heap = verifier->heap;
    gc_ref ref = *slot_at(slot);
    const char *problem = diagnose(&heap->regions, ref);
    unsigned tracked = ATTR_HUMONGOUS | (heap->remembered.young_has_overflowed ? 0 : ATTR_YOUNG) |
                       (heap->cycle.phase == CYCLE_MIXING ? ATTR_CANDIDATE : 0);
    if (problem)
        fail(verifier, slot, ref, problem);
    else if (attr_of(ref) & tracked && !same_region(slot, ref_bits(ref)) &&
             !bitmap_test(verifier->covered, slot_number(slot)))
        fail(verifier, slot, ref, "but is in no remembered set and on no queued card");
}

static void check_mature_slots(struct verifier *verifier)
{
    struct regions *regions = &verifier->heap->regions;
    verifier->covered = calloc(slot_number(regions->end << REGION_SHIFT) / 64 + 1, sizeof(uint64_t));
    if (!verifier->covered)
        return;
    cover_all(verifier);
    EACH_REGION(region, regions) {
        for (uint32_t card = region_bottom(regions, region); region_is_mature(region) && card < region->top;
             card += CARD_SIZE)
            visit_slot_word(card, regions->tables.slots[card >> CARD_SHIFT], check_mapped_slot, verifier);
    }
    free(verifier->covered);
}

bool heap_verify(struct heap *heap, enum verification verification)
{
    struct verifier verifier = {.walk = {check_reference, check_object}, .heap = heap, .verification = verification};
    if (walk_heap(heap, &verifier.walk, NULL))
        check_mature_slots(&verifier);
    if (verifier.fault.kind == FAULT_NONE && !root_registry_is_sound(heap))
        fault_set(&verifier.fault, FAULT_INTERNAL, "a set of roots has changed while it was idle");
    if (verifier.fault.kind == FAULT_NONE)
        return true;
    if (!heap->hooks.corrupted) {
        fprintf(stderr, "tenure: gc.verify, after %llu pauses: %s\n", (unsigned long long)heap->pause_count,
                verifier.fault.message);
        abort();
    }
    heap->hooks.corrupted(heap->hooks.context, verifier.fault.message);
    return false;
}
