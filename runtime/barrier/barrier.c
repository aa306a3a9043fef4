#include "runtime/barrier/barrier.h"

#include "runtime/heap/barrier_queues.h"

/* Refinement cleans cards, and other mutators dirty them, at any time. */
static _Atomic uint8_t *shared_card(uint32_t card)
{
    return (_Atomic uint8_t *)card_at(card);
}

static enum card_value card_of(const gc_ref *slot)
{
    GC_ASSERT(low_address(slot) >= HEAP_START && low_address(slot) % sizeof *slot == 0);
    return atomic_load_explicit(shared_card(low_address(slot) >> CARD_SHIFT), memory_order_relaxed);
}

/* Says whether the card was clean. */
static bool dirty_card(struct mutator *mutator, enum barrier_kind kind, uint32_t card)
{
    if (atomic_load_explicit(shared_card(card), memory_order_relaxed) != CARD_CLEAN)
        return false;
    atomic_store_explicit(shared_card(card), CARD_DIRTY, memory_order_relaxed);
    mutator_enqueue_card(mutator, kind, card);
    return true;
}

static enum barrier_outcome run_pre(struct mutator *mutator, const gc_ref *slot)
{
    if (!mutator->marking)
        return OUTCOME_INACTIVE;
    if (!ref_is_in_heap(*slot))
        return OUTCOME_NULL;
    if (card_of(slot) == CARD_YOUNG)
        return OUTCOME_YOUNG;
    mutator_enqueue_satb(mutator, BARRIER_PRE, *slot);
    return OUTCOME_ENQUEUED;
}

static enum barrier_outcome run_post(struct mutator *mutator, const gc_ref *slot)
{
    if (!ref_is_in_heap(*slot))
        return OUTCOME_NULL;
    if (same_region(low_address(slot), ref_bits(*slot)))
        return OUTCOME_SAME_REGION;
    if (card_of(slot) == CARD_YOUNG)
        return OUTCOME_YOUNG;
    if (!attr_of(*slot))
        return OUTCOME_OLD;
    return dirty_card(mutator, BARRIER_POST, low_address(slot) >> CARD_SHIFT) ? OUTCOME_ENQUEUED : OUTCOME_DIRTY;
}

static enum barrier_outcome run_array_pre(struct mutator *mutator, const gc_ref *slots, uint32_t count)
{
    if (!mutator->marking)
        return OUTCOME_INACTIVE;
    if (count > 0 && card_of(slots) == CARD_YOUNG)
        return OUTCOME_YOUNG;
    enum barrier_outcome outcome = OUTCOME_NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (!ref_is_in_heap(slots[i]))
            continue;
        mutator_enqueue_satb(mutator, BARRIER_ARRAY_PRE, slots[i]);
        outcome = OUTCOME_ENQUEUED;
    }
    return outcome;
}

static enum barrier_outcome run_array_post(struct mutator *mutator, const gc_ref *slots, uint32_t count)
{
    if (count == 0)
        return OUTCOME_NULL;
    if (card_of(slots) == CARD_YOUNG)
        return OUTCOME_YOUNG;
    bool has_dirtied = false;
    for (uint32_t card = low_address(slots) >> CARD_SHIFT; card <= low_address(&slots[count - 1]) >> CARD_SHIFT; card++)
        has_dirtied |= dirty_card(mutator, BARRIER_ARRAY_POST, card);
    return has_dirtied ? OUTCOME_ENQUEUED : OUTCOME_DIRTY;
}

void barrier_pre(struct mutator *mutator, const gc_ref *slot)
{
    mutator_count_barrier(mutator, BARRIER_PRE, run_pre(mutator, slot));
}

/* The post barriers need no fence, but the compiler must not read the card before the store. */
void barrier_post(struct mutator *mutator, const gc_ref *slot)
{
    atomic_signal_fence(memory_order_seq_cst);
    mutator_count_barrier(mutator, BARRIER_POST, run_post(mutator, slot));
}

void barrier_array_pre(struct mutator *mutator, const gc_ref *slots, uint32_t count)
{
    mutator_count_barrier(mutator, BARRIER_ARRAY_PRE, run_array_pre(mutator, slots, count));
}

void barrier_array_post(struct mutator *mutator, const gc_ref *slots, uint32_t count)
{
    atomic_signal_fence(memory_order_seq_cst);
    mutator_count_barrier(mutator, BARRIER_ARRAY_POST, run_array_post(mutator, slots, count));
}

void barrier_store(struct mutator *mutator, gc_ref *slot, gc_ref value)
{
    GC_ASSERT(ref_is_well_formed(value));
    barrier_pre(mutator, slot);
    *slot = value;
    barrier_post(mutator, slot);
}

/* The collector reads mature arrays while they are written. The C library may move single bytes, and so show it half a
 * reference. These store one whole reference, or four at an aligned address. */
typedef uint32_t four_references __attribute__((vector_size(16), aligned(4), may_alias));

static void store_one(gc_ref *slot, gc_ref value)
{
    *(volatile uint32_t *)slot = ref_bits(value);
}

static void store_four(gc_ref *slots, four_references values)
{
    *(volatile four_references *)slots = values;
}

static bool is_aligned(const gc_ref *slot)
{
    return (uintptr_t)slot % sizeof(four_references) == 0;
}

static void fill_references(gc_ref *slots, gc_ref value, uint32_t count)
{
    uint32_t bits = ref_bits(value);
    size_t i = 0;
    for (; i < count && !is_aligned(&slots[i]); i++)
        store_one(&slots[i], value);
    for (; i + 4 <= count; i += 4)
        store_four(&slots[i], (four_references){bits, bits, bits, bits});
    for (; i < count; i++)
        store_one(&slots[i], value);
}

static void copy_upwards(gc_ref *to, const gc_ref *from, uint32_t count)
{
    size_t i = 0;
    for (; i < count && !is_aligned(&to[i]); i++)
        store_one(&to[i], from[i]);
    for (; i + 4 <= count; i += 4)
        store_four(&to[i], *(const four_references *)&from[i]);
    for (; i < count; i++)
        store_one(&to[i], from[i]);
}

static void copy_downwards(gc_ref *to, const gc_ref *from, uint32_t count)
{
    size_t i = count;
    for (; i > 0 && !is_aligned(&to[i]); i--)
        store_one(&to[i - 1], from[i - 1]);
    for (; i >= 4; i -= 4)
        store_four(&to[i - 4], *(const four_references *)&from[i - 4]);
    for (; i > 0; i--)
        store_one(&to[i - 1], from[i - 1]);
}

void barrier_fill(struct mutator *mutator, gc_ref *slots, gc_ref value, uint32_t count)
{
    GC_ASSERT(ref_is_well_formed(value));
    barrier_array_pre(mutator, slots, count);
    fill_references(slots, value, count);
    barrier_array_post(mutator, slots, ref_is_in_heap(value) ? count : 0);
}

void barrier_copy(struct mutator *mutator, gc_ref *to, const gc_ref *from, uint32_t count)
{
    barrier_array_pre(mutator, to, count);
    if (count > 0 && card_of(to) == CARD_YOUNG)
        memmove(to, from, count * sizeof *to);
    else if ((uintptr_t)to < (uintptr_t)from)
        copy_upwards(to, from, count);
    else
        copy_downwards(to, from, count);
    barrier_array_post(mutator, to, count);
}
