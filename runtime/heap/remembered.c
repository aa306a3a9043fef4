/* The sets hold slots, not cards: a pause then reads one word for each entry. An entry may outlive its object, so it
 * counts only while the slot map has its bit. */
#include "runtime/heap/remembered.h"

#include "runtime/barrier/barrier.h"
#include "runtime/heap/collector.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    BATCH_LENGTH = 2048,
    PREFETCH_DISTANCE = 8,
    HUMONGOUS_SET_LIMIT = 32, /* An object with more holders than this will not die soon. */
    ANY_INTEREST = INTEREST_YOUNG | INTEREST_CANDIDATE | INTEREST_HUMONGOUS,
};

static void set_backlog(struct heap *heap)
{
    atomic_store_explicit(&heap->remembered.backlog, heap->remembered.dirty_cards.count, memory_order_relaxed);
    counter_set(&heap->counters->queue_depth[QUEUE_DIRTY_CARD], heap->remembered.dirty_cards.count);
}

void remembered_take_cards(struct heap *heap, struct barrier_queue *queue)
{
    if (queue->count == 0)
        return;
    heap_lock(heap);
    word_list_append(&heap->remembered.dirty_cards, heap->budget, queue->entries, queue->count);
    set_backlog(heap);
    heap_unlock(heap);
    queue->count = 0;
}

static void stop_tracking(struct heap *heap, struct region *region)
{
    word_list_free(&region->remembered, heap->budget);
    *region_interest(&heap->regions, region) &= ~(INTEREST_CANDIDATE | INTEREST_HUMONGOUS);
}

void remembered_reset(struct heap *heap)
{
    struct remembered *remembered = &heap->remembered;
    for (size_t i = 0; i < remembered->dirty_cards.count; i++)
        *card_at(remembered->dirty_cards.words[i]) = CARD_CLEAN;
    counter_add(&heap->counters->queue_processed[QUEUE_DIRTY_CARD], remembered->dirty_cards.count);
    word_list_free(&remembered->dirty_cards, heap->budget);
    word_list_free(&remembered->young, heap->budget);
    remembered->young_is_full = false;
    set_backlog(heap);
    EACH_REGION(region, &heap->regions)
        stop_tracking(heap, region);
}

/* Sets. */

static bool still_holds(const struct heap *heap, uint32_t slot, gc_ref object)
{
    return bitmap_test(heap->regions.tables.slots, slot >> SLOT_SHIFT) && slot_load(slot).bits == object.bits;
}

bool humongous_is_remembered(struct heap *heap, gc_ref object)
{
    struct word_list *set = &region_of(&heap->regions, object.bits)->remembered;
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

/* A region that is too popular to collect within a pause loses its set, which also bounds the sets' memory. */
static void remember_in_region(struct heap *heap, uint32_t slot, gc_ref value, unsigned interest)
{
    struct region *region = region_of(&heap->regions, value.bits);
    if (same_region(slot, value.bits) || (interest & INTEREST_HUMONGOUS && contains(&region->remembered, slot)))
        return;
    size_t limit = interest & INTEREST_HUMONGOUS ? HUMONGOUS_SET_LIMIT : heap->policy.slot_allowance;
    if (region->remembered.count >= limit || !word_list_try_push(&region->remembered, heap->budget, slot))
        stop_tracking(heap, region);
}

static ALWAYS_INLINE void remember_by_interest(struct heap *heap, uint32_t slot, gc_ref value, unsigned interest)
{
    if (interest & INTEREST_YOUNG)
        word_list_push(&heap->remembered.young, heap->budget, slot);
    else if (interest & ANY_INTEREST)
        remember_in_region(heap, slot, value, interest);
}

void remember(struct heap *heap, uint32_t slot, gc_ref value)
{
    remember_by_interest(heap, slot, value, interest_in(heap, value));
}

void remember_if_mature(struct heap *heap, uint32_t slot, gc_ref value)
{
    if (!(interest_in(heap, (gc_ref){slot}) & INTEREST_YOUNG))
        remember(heap, slot, value);
}

/* Cards. */

struct card_scan {
    struct heap *heap;
    unsigned interests;
};

static ALWAYS_INLINE void scan_slot(void *context, uint32_t slot)
{
    const struct card_scan *scan = context;
    gc_ref value = slot_load(slot);
    unsigned interest = interest_in(scan->heap, value) & scan->interests;
    if (UNLIKELY(interest))
        remember_by_interest(scan->heap, slot, value, interest);
}

static ALWAYS_INLINE void scan_card(struct heap *heap, uint32_t card, unsigned interests)
{
    struct card_scan scan = {heap, interests};
    visit_slot_word(card << CARD_SHIFT, heap->regions.tables.slots[card], scan_slot, &scan);
}

void remember_range(struct heap *heap, uint32_t from, uint32_t to, unsigned interests)
{
    for (uint32_t card = from >> CARD_SHIFT; card < align_up(to, CARD_SIZE) >> CARD_SHIFT; card++)
        scan_card(heap, card, interests);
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
        scan_card(heap, cards[i], ANY_INTEREST);
    }
    counter_add(&heap->counters->queue_processed[QUEUE_DIRTY_CARD], count);
}

static TOLERATES_RACES void clean_cards(const uint32_t *cards, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *card_at(cards[i]) = CARD_CLEAN;
}

size_t refine_all(struct heap *heap)
{
    struct word_list *cards = &heap->remembered.dirty_cards;
    size_t count = cards->count;
    clean_cards(cards->words, count);
    scan_cards(heap, cards->words, count);
    cards->count = 0;
    set_backlog(heap);
    return count;
}

static bool membarrier(int command)
{
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

static bool can_synchronize(struct remembered *remembered)
{
    if (!remembered->has_asked_kernel)
        remembered->can_synchronize = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    remembered->has_asked_kernel = true;
    return remembered->can_synchronize;
}

static size_t take_batch(struct heap *heap, uint32_t *batch)
{
    struct word_list *cards = &heap->remembered.dirty_cards;
    heap_lock(heap);
    size_t count = MIN(cards->count, BATCH_LENGTH);
    cards->count -= count;
    if (count)
        memcpy(batch, cards->words + cards->count, count * sizeof *batch);
    set_backlog(heap);
    heap_unlock(heap);
    return count;
}

bool refine_batch(struct heap *heap)
{
    struct remembered *remembered = &heap->remembered;
    uint32_t batch[BATCH_LENGTH];
    size_t count = can_synchronize(remembered) && !remembered->young_is_full ? take_batch(heap, batch) : 0;
    if (count == 0)
        return false;
    clean_cards(batch, count);
    /* The post barrier has no fence, so this one runs on every mutator's behalf. After it, a store that saw its card
     * dirty is visible to us, and any later store dirties the card again. */
    membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    scan_cards(heap, batch, count);
    remembered->young_is_full = remembered->young.count > heap->policy.slot_allowance;
    return true;
}
