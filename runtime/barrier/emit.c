/* Barriers at their sites. Most stores go to young objects, which need neither barrier, so the inline filter is one
 * test of the attributes of the object's region. The stub settles the next most common cases: a value that need not be
 * remembered, and a card that is dirty already.
 *
 * Nothing here, and no allocation, has a fence, even on a target that reorders stores. Another thread could then see a
 * reference to a new object before it sees the object's header, but none looks:
 * - An instance runs on one thread at a time, and passes to the next through a lock.
 * - The marker reads only objects that were there at the pause that started it. What it misses of a slot, it gets from
 *   the log, which is handed over under a lock.
 * - Refinement reads the slot and a table for the value's region, never the object. If it sees the reference before
 *   the table's entry, the store came after its barrier (see below), so the card is dirty again.
 * - All else happens in a pause, which each mutator enters through a sequentially consistent store. */
#include "runtime/barrier/emit.h"

static void count_site(const struct barrier_set *set, enum site_state state)
{
    if (set->sites)
        atomic_fetch_add_explicit(&set->sites[state], 1, memory_order_relaxed);
}

static struct comparison is_marking(void)
{
    struct address marking = address_at(REG_THREAD, offsetof(struct mutator, marking));
    return comparison_of(MT_U8, COND_NE, operand_mem(marking), operand_imm(0));
}

/* Changes REG_TMP0, which `address` may be. */
static struct comparison card_is(struct masm *masm, reg address, enum card_value value)
{
    masm_binary(masm, MOP_I32_SHR_U, REG_TMP0, operand_reg(address), operand_imm(CARD_SHIFT));
    return comparison_of(MT_U8, COND_EQ, operand_mem(address_at(REG_TMP0, CARD_TABLE_START)), operand_imm(value));
}

static struct comparison attr_is(struct masm *masm, reg scratch, struct operand address, unsigned attr)
{
    masm_binary(masm, MOP_I32_SHR_U, scratch, address, operand_imm(REGION_SHIFT));
    return comparison_of(MT_U8, COND_EQ, operand_mem(address_at(scratch, ATTR_TABLE_START)), operand_imm(attr));
}

struct comparison barrier_value_is_old(struct masm *masm, reg scratch, struct operand value)
{
    return attr_is(masm, scratch, value, 0);
}

/* Changes REG_TMP0. The object's card would tell as much, but is less likely to be in the cache. */
static struct comparison is_not_young(struct masm *masm, reg object)
{
    return comparison_negate(attr_is(masm, REG_TMP0, operand_reg(object), ATTR_YOUNG));
}

static void call_store_routine(struct masm *masm, const void *routine, const struct reference_store *store)
{
    masm_move(masm, MT_I32, REG_TMP1, store->value);
    masm_lea(masm, MT_I32, REG_TMP0, store->slot);
    masm_call_near(masm, routine);
}

/* The routines take no null, so the slot is read first. */
static label probe_slot(struct masm *masm, const struct reference_store *store)
{
    masm_load(masm, MT_I32, REG_TMP0, store->slot);
    return masm_fault_site(masm);
}

struct store_stub {
    struct reference_store store;
    const void *routine;
    label entry, old_store, plain_store, done;
};

static struct store_stub *defer_stub(struct masm *masm, void (*emit)(struct masm *masm, void *context),
                                     const struct barrier_set *set, const struct reference_store *store)
{
    struct store_stub stub = {
        *store, set->routines[ROUTINE_STORE], masm_label(masm), masm_label(masm), masm_label(masm), masm_label(masm)};
    return masm_defer(masm, emit, &stub, sizeof stub);
}

static label emit_plain_store(struct masm *masm, const struct store_stub *stub)
{
    masm_bind(masm, stub->plain_store);
    masm_store(masm, MT_I32, stub->store.slot, stub->store.value);
    masm_bind(masm, stub->done);
    return masm_fault_site(masm);
}

static void emit_marking_stub(struct masm *masm, void *context)
{
    const struct store_stub *stub = context;
    masm_bind(masm, stub->entry);
    masm_branch(masm, comparison_of(MT_I32, COND_EQ, operand_reg(stub->store.object), operand_imm(0)),
                stub->plain_store);
    call_store_routine(masm, stub->routine, &stub->store);
    masm_jump(masm, stub->done);
}

/* A value outside the heap needs only the pre barrier. */
static label store_outside_value(struct masm *masm, const struct barrier_set *set, const struct reference_store *store)
{
    const struct store_stub *stub = defer_stub(masm, emit_marking_stub, set, store);
    masm_branch(masm, is_marking(), stub->entry);
    return emit_plain_store(masm, stub);
}

/* The card is read after the store, with no fence: refinement cleans a card, makes every mutator pass a barrier, and
 * only then scans, so either it sees the store or the mutator sees the card clean. If the card is clean, the routine
 * stores the same value again, which does no harm while nothing is being marked. */
static void emit_old_object_stub(struct masm *masm, void *context)
{
    const struct store_stub *stub = context;
    const struct reference_store *store = &stub->store;
    label store_alone = masm_label(masm), marking = masm_label(masm);
    masm_bind(masm, stub->entry);
    masm_branch(masm, is_marking(), marking);
    masm_bind(masm, store_alone);
    masm_store(masm, MT_I32, store->slot, store->value);
    masm_bind_fault_site(masm, stub->old_store);
    masm_branch(masm, barrier_value_is_old(masm, REG_TMP0, store->value), stub->done);
    masm_lea(masm, MT_I32, REG_TMP0, store->slot);
    masm_branch(masm, card_is(masm, REG_TMP0, CARD_DIRTY), stub->done);
    masm_bind(masm, marking);
    masm_branch(masm, comparison_of(MT_I32, COND_EQ, operand_reg(store->object), operand_imm(0)), store_alone);
    call_store_routine(masm, stub->routine, store);
    masm_jump(masm, stub->done);
}

/* Null is never young, so it is the stub that faults. */
static label store_heap_value(struct masm *masm, const struct barrier_set *set, const struct reference_store *store)
{
    const struct store_stub *stub = defer_stub(masm, emit_old_object_stub, set, store);
    masm_branch(masm, is_not_young(masm, store->object), stub->entry);
    emit_plain_store(masm, stub);
    return stub->old_store;
}

label barrier_emit_store(struct masm *masm, const struct barrier_set *set, const struct reference_store *store)
{
    if (store->value.kind == OPERAND_MEMORY) {
        struct reference_store direct = *store;
        masm_move(masm, MT_I32, REG_TMP1, store->value);
        direct.value = operand_reg(REG_TMP1);
        return barrier_emit_store(masm, set, &direct);
    }
    count_site(set, store->access == ACCESS_UNINITIALIZED ? SITE_ELIDED : SITE_EMITTED);
    if (store->access == ACCESS_UNINITIALIZED) {
        masm_store(masm, MT_I32, store->slot, store->value);
        return masm_fault_site(masm);
    }
    if (set->counting || set->compact) {
        label fault_site = probe_slot(masm, store);
        call_store_routine(masm, set->routines[set->counting ? ROUTINE_COUNTED_STORE : ROUTINE_STORE], store);
        return fault_site;
    }
    if (store->value.kind == OPERAND_IMMEDIATE || store->value_is_outside_heap)
        return store_outside_value(masm, set, store);
    return store_heap_value(masm, set, store);
}

void barrier_emit_jump_if_needed(struct masm *masm, const struct barrier_set *set, reg object, label target)
{
    if (set->counting)
        masm_jump(masm, target);
    else
        masm_branch(masm, is_not_young(masm, object), target);
}

struct range_stub {
    struct reference_range range;
    const void *routine;
    label entry, done;
};

static void call_range_routine(struct masm *masm, const void *routine, const struct reference_range *range)
{
    masm_move(masm, MT_I32, REG_TMP1, range->count);
    masm_lea(masm, MT_I32, REG_TMP0, range->first);
    masm_call_near(masm, routine);
}

static void emit_range_stub(struct masm *masm, void *context)
{
    const struct range_stub *stub = context;
    masm_bind(masm, stub->entry);
    call_range_routine(masm, stub->routine, &stub->range);
    masm_jump(masm, stub->done);
}

static void call_range_routine_if(struct masm *masm, struct comparison is_needed, const void *routine,
                                  const struct reference_range *range)
{
    struct range_stub stub = {*range, routine, masm_label(masm), masm_label(masm)};
    masm_branch(masm, is_needed, stub.entry);
    masm_bind(masm, stub.done);
    masm_defer(masm, emit_range_stub, &stub, sizeof stub);
}

void barrier_emit_array_pre(struct masm *masm, const struct barrier_set *set, const struct reference_range *range)
{
    count_site(set, SITE_EMITTED);
    if (set->counting)
        call_range_routine(masm, set->routines[ROUTINE_ARRAY_PRE], range);
    else
        call_range_routine_if(masm, is_marking(), set->routines[ROUTINE_ARRAY_PRE], range);
}

void barrier_emit_array_post(struct masm *masm, const struct barrier_set *set, const struct reference_range *range)
{
    const void *routine = set->routines[ROUTINE_ARRAY_POST];
    if (set->counting)
        call_range_routine(masm, routine, range);
    else
        call_range_routine_if(masm, is_not_young(masm, range->array), routine, range);
}
