/* The sets hold slots, not cards: a pause then reads one word for each entry. An entry may outlive its object, so it
 * counts only while the slot map has its bit. */
#include "runtime/heap/remembered_set.h"

#include "runtime/heap/card_table.h"
#include "runtime/heap/collector.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    BATCH_LENGTH = 2048,
    PREFETCH_DISTANCE = 8,
    MOST_KEPT_CAPACITY = 32 * 1024,
    LIMIT_CHECK_PERIOD = 1024,
    HUMONGOUS_SET_LIMIT = 32, /* An object with more holders than this will not die soon. */
    TRACKED_ATTRS = ATTR_YOUNG | MATURE_ATTRS,
};

void remembered_take_cards(struct heap *heap, struct barrier_queue *queue)
{
    if (queue->count == 0)
        return;
    heap_lock(heap);
    word_list_append(&heap->remembered.new_cards, heap->budget, queue->entries, queue->count);
    heap->remembered.backlog += queue->count;
    counter_add(&heap->counters->queue_depth[QUEUE_DIRTY_CARD], queue->count);
    heap_unlock(heap);
    queue->count = 0;
}

/* Takes up to `most` cards off the queue and cleans them. They can be read until the next call. */
static TOLERATES_RACES size_t clean_cards(struct heap *heap, size_t most, const uint32_t **cards)
{
    struct remembered *remembered = &heap->remembered;
    if (remembered->old_cards.count == 0) {
        struct word_list empty = remembered->old_cards;
        heap_lock(heap);
        remembered->old_cards = remembered->new_cards;
        remembered->new_cards = empty;
        heap_unlock(heap);
    }
    size_t count = MIN(remembered->old_cards.count, most);
    if (count == 0)
        return 0;
    remembered->old_cards.count -= count;
    *cards = remembered->old_cards.words + remembered->old_cards.count;
    for (const uint32_t *card = *cards; card < *cards + count; card++)
        *card_at(*card) = CARD_CLEAN;
    remembered->backlog -= count;
    counter_subtract(&heap->counters->queue_depth[QUEUE_DIRTY_CARD], count);
    counter_add(&heap->counters->queue_processed[QUEUE_DIRTY_CARD], count);
    return count;
}

void remembered_trim(struct heap *heap)
{
    struct word_list *lists[] = {&heap->remembered.new_cards, &heap->remembered.old_cards, &heap->remembered.young};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (lists[i]->count == 0)
            word_list_free(lists[i], heap->budget);
    }
}

/* Growing it again may need new mappings, and so wait for the kernel while the collector's thread faults in pages. */
void remembered_empty_set(struct heap *heap, struct word_list *set)
{
    set->count = 0;
    if (set->capacity > MOST_KEPT_CAPACITY || heap->options.stress)
        word_list_free(set, heap->budget);
}

void remembered_drop_young(struct heap *heap)
{
    remembered_empty_set(heap, &heap->remembered.young);
    heap->remembered.young_is_full = heap->remembered.young_has_overflowed = false;
}

void remembered_stop_tracking(struct heap *heap, struct region *region)
{
    word_list_free(&region->remembered, heap->budget);
    *region_attr(&heap->regions, region) &= ~MATURE_ATTRS;
}

void remembered_reset(struct heap *heap)
{
    const uint32_t *cards;
    while (clean_cards(heap, SIZE_MAX, &cards))
        continue;
    remembered_drop_young(heap);
    remembered_trim(heap);
    EACH_REGION(region, &heap->regions)
        remembered_stop_tracking(heap, region);
}

/* Sets. */

bool remembered_grow_young(struct heap *heap)
{
    struct remembered *remembered = &heap->remembered;
    remembered->young_has_overflowed |= 2 * remembered->young.capacity > policy_young_set_limit(heap);
    if (!remembered->young_has_overflowed)
        word_list_grow(&remembered->young, heap->budget, 1);
    return !remembered->young_has_overflowed;
}

static bool still_holds(const struct heap *heap, uint32_t slot, gc_ref object)
{
    return bitmap_test(heap->regions.tables.slots, slot >> SLOT_SHIFT) && ref_equal(slot_load(slot), object);
}

bool remembered_holds_humongous(struct heap *heap, gc_ref object)
{
    struct word_list *set = &region_of(&heap->regions, ref_address(object))->remembered;
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (still_holds(heap, set->words[i], object))
            set->words[kept++] = set->words[i];
    }
    set->count = kept;
    return kept > 0;
}

static bool contains(const struct word_list *set, uint32_t slot)
{
    for (size_t i = 0; i < set->count; i++) {
        if (set->words[i] == slot)
            return true;
    }
    return false;
}

/* A region that is too popular to be worth collecting loses its set, which also bounds the sets' memory. */
static void remember_slowly(struct heap *heap, struct region *region, uint32_t slot, bool is_humongous)
{
    if (is_humongous && contains(&region->remembered, slot))
        return;
    size_t limit = is_humongous ? HUMONGOUS_SET_LIMIT : policy_remembered_set_limit(heap, region);
    if (region->remembered.count < limit) {
        if (word_list_try_push(&region->remembered, heap->budget, slot))
            return;
    }
    region->popular_bytes = region_live_bytes(&heap->regions, region);
    remembered_stop_tracking(heap, region);
}

static ALWAYS_INLINE void remember_in_region(struct heap *heap, uint32_t slot, gc_ref value, unsigned attr)
{
    struct region *region = region_of(&heap->regions, ref_bits(value));
    struct word_list *set = &region->remembered;
    if (same_region(slot, ref_bits(value)))
        return;
    if (attr & ATTR_CANDIDATE && set->count < set->capacity && set->count % LIMIT_CHECK_PERIOD != 0)
        set->words[set->count++] = slot;
    else
        remember_slowly(heap, region, slot, attr & ATTR_HUMONGOUS);
}

static ALWAYS_INLINE void remember_by_attr(struct heap *heap, uint32_t slot, gc_ref value, unsigned attr)
{
    if (attr & ATTR_YOUNG)
        remembered_add_young(heap, slot);
    else if (attr & TRACKED_ATTRS)
        remember_in_region(heap, slot, value, attr);
}

void remembered_add(struct heap *heap, uint32_t slot, gc_ref value)
{
    remember_by_attr(heap, slot, value, attr_of(value));
}

void remembered_add_if_mature(struct heap *heap, uint32_t slot, gc_ref value)
{
    if (!(attr_of(ref_from_bits(slot)) & ATTR_YOUNG))
        remembered_add(heap, slot, value);
}

/* Cards. */

/* For a card in the middle of an array: a bit for each slot that may be of interest. This takes no branch. */
static TOLERATES_RACES uint64_t filter_card(uint32_t card, unsigned attrs)
{
    const uint64_t each_byte = 0x0101010101010101U, gather_top_bits = 0x0002040810204081U;
    const uint32_t *words = low_pointer(card << CARD_SHIFT);
    uint64_t found = 0;
    for (unsigned group = 0; group < 64; group += 8) {
        uint64_t bytes = 0;
#pragma GCC unroll 8
        for (unsigned i = 0; i < 8; i++)
            bytes |= (uint64_t)*attr_at(words[group + i]) << 8 * i;
        uint64_t top_bits = ((bytes & attrs * each_byte) + 0x7f * each_byte) & 0x80 * each_byte;
        found |= top_bits * gather_top_bits >> 56 << group;
    }
    return found;
}

static ALWAYS_INLINE void scan_card(struct heap *heap, uint32_t card, unsigned attrs)
{
    uint64_t slots = heap->regions.tables.slots[card];
    if (slots == UINT64_MAX)
        slots = filter_card(card, attrs);
    EACH_SET_BIT(bit, slots) {
        uint32_t slot = (card << CARD_SHIFT) + bit * sizeof(gc_ref);
        gc_ref value = slot_load(slot);
        unsigned attr = attr_of(value) & attrs;
        if (UNLIKELY(attr))
            remember_by_attr(heap, slot, value, attr);
    }
}

void remembered_add_range(struct heap *heap, uint32_t from, uint32_t to, unsigned attrs)
{
    for (uint32_t card = from >> CARD_SHIFT; card < align_up(to, CARD_SIZE) >> CARD_SHIFT; card++)
        scan_card(heap, card, attrs);
}

/* Inlined by force, since the compiler would drop a call to a function that has no effect but this. */
static ALWAYS_INLINE void prefetch_card(const struct heap *heap, uint32_t card)
{
    __builtin_prefetch(&heap->regions.tables.slots[card]);
    for (uint32_t offset = 0; offset < CARD_SIZE; offset += CACHE_LINE_SIZE)
        __builtin_prefetch(low_pointer((card << CARD_SHIFT) + offset));
}

static void scan_cards(struct heap *heap, const uint32_t *cards, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            prefetch_card(heap, cards[i + PREFETCH_DISTANCE]);
        scan_card(heap, cards[i], heap->remembered.young_has_overflowed ? MATURE_ATTRS : TRACKED_ATTRS);
    }
}

size_t remembered_refine_all(struct heap *heap)
{
    size_t total = heap->remembered.backlog;
    const uint32_t *cards;
    for (size_t count; (count = clean_cards(heap, SIZE_MAX, &cards)) > 0;)
        scan_cards(heap, cards, count);
    return total;
}

static bool membarrier(int command)
{
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

/* Registering is quick while the process has one thread. Later it waits for every processor, for 10 to 20 ms. */
void remembered_init(struct remembered *remembered)
{
    remembered->can_synchronize = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

bool remembered_refine_batch(struct heap *heap)
{
    struct remembered *remembered = &heap->remembered;
    const uint32_t *batch;
    GC_ASSERT(heap->mapping.bytes_left == 0);
    size_t count =
        remembered->can_synchronize && !remembered->young_is_full ? clean_cards(heap, BATCH_LENGTH, &batch) : 0;
    if (count == 0)
        return false;
    /* The post barrier has no fence, so this one runs on every mutator's behalf. After it, a store that saw its card
     * dirty is visible to us, and any later store dirties the card again. It fails only while the kernel is short of
     * memory. */
    while (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
        sched_yield();
    scan_cards(heap, batch, count);
    remembered->young_is_full =
        remembered->young_has_overflowed || remembered->young.count > heap->policy.slot_allowance;
    return true;
}
