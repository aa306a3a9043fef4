/* The barrier routines, which follow the table in barrier.h. They take their inputs in the two temporaries, keep every
 * other register, and have a frame only where they need one. */
#include "runtime/barrier/emit.h"

static const struct operand tmp0 = {.kind = OPERAND_REG, .reg = REG_TMP0};
static const struct operand tmp1 = {.kind = OPERAND_REG, .reg = REG_TMP1};

static struct address mutator_field(size_t offset)
{
    return address_at(REG_THREAD, (int32_t)offset);
}

static struct address card_in(reg card)
{
    return address_at(card, CARD_TABLE_START);
}

static void branch_if(struct masm *masm, enum condition condition, struct operand a, uint32_t b, label target)
{
    masm_branch(masm, comparison_of(MT_I32, condition, a, operand_imm(b)), target);
}

static void branch_if_byte(struct masm *masm, enum condition condition, struct address byte, uint8_t b, label target)
{
    masm_branch(masm, comparison_of(MT_U8, condition, operand_mem(byte), operand_imm(b)), target);
}

static void branch_if_outside_heap(struct masm *masm, struct operand reference, label target)
{
    branch_if(masm, COND_LT_U, reference, HEAP_START, target);
    branch_if(masm, COND_TEST_NONZERO, reference, 1, target);
}

static void increment(struct masm *masm, size_t array_offset, size_t index)
{
    masm_update(masm, MOP_I64_ADD, mutator_field(array_offset + index * sizeof(uint64_t)), operand_imm(1));
}

void barrier_emit_call_to_c(struct masm *masm, uintptr_t function)
{
    reg_set saved = (C_CLOBBERED_REGS & ALLOCATABLE_REGS) | REG_BIT(REG_VECTOR_TMP);
    struct address table = address_at(REG_SP, 0);
    masm_enter_frame(masm, SAVED_REGS_SIZE);
    masm_save_registers(masm, saved, table);
    masm_move(masm, MT_I32, c_general_argument(2), tmp1);
    masm_move(masm, MT_I32, c_general_argument(1), tmp0);
    masm_move(masm, MT_I64, c_general_argument(0), operand_reg(REG_THREAD));
    masm_call(masm, operand_imm((int64_t)function));
    masm_restore_registers(masm, saved, table);
    masm_leave_frame(masm, SAVED_REGS_SIZE);
    masm_return(masm);
}

/* Appends REG_TMP0 to a queue, and returns. */
static void emit_append(struct masm *masm, enum barrier_kind kind, size_t queue, void (*flush)(struct mutator *mutator))
{
    struct address count = mutator_field(queue + offsetof(struct barrier_queue, count));
    int32_t entries = (int32_t)(queue + offsetof(struct barrier_queue, entries));
    label is_full = masm_label(masm);
    increment(masm, offsetof(struct mutator, enqueued), kind);
    masm_load(masm, MT_I32, REG_TMP1, count);
    masm_store(masm, MT_I32, address_indexed(REG_THREAD, REG_TMP1, 2, entries), tmp0);
    masm_binary(masm, MOP_I32_ADD, REG_TMP1, tmp1, operand_imm(1));
    masm_store(masm, MT_I32, count, tmp1);
    branch_if(masm, COND_EQ, tmp1, BARRIER_QUEUE_CAPACITY, is_full);
    masm_return(masm);
    masm_bind(masm, is_full);
    barrier_emit_call_to_c(masm, (uintptr_t)flush);
}

/* The ways out of one barrier. Without counting, they all lead straight to `done`. */
struct exits {
    enum barrier_kind kind;
    bool counting;
    label done, outcomes[BARRIER_OUTCOME_COUNT];
};

static struct exits open_exits(struct masm *masm, enum barrier_kind kind, bool counting)
{
    struct exits exits = {.kind = kind, .counting = counting, .done = masm_label(masm)};
    for (unsigned outcome = 0; outcome < BARRIER_OUTCOME_COUNT; outcome++)
        exits.outcomes[outcome] = counting ? masm_label(masm) : exits.done;
    return exits;
}

static void count_outcome(struct masm *masm, const struct exits *exits, enum barrier_outcome outcome)
{
    if (exits->counting)
        increment(masm, offsetof(struct mutator, executions), (size_t)exits->kind * BARRIER_OUTCOME_COUNT + outcome);
}

static void close_exits(struct masm *masm, const struct exits *exits)
{
    for (unsigned outcome = 0; exits->counting && outcome < BARRIER_OUTCOME_COUNT; outcome++) {
        if (!masm_label_is_used(masm, exits->outcomes[outcome]))
            continue;
        masm_jump(masm, exits->done);
        masm_bind(masm, exits->outcomes[outcome]);
        count_outcome(masm, exits, outcome);
    }
    masm_bind(masm, exits->done);
}

/* While marking. Keeps the slot and the value in the temporaries. */
static void emit_pre_barrier(struct masm *masm, bool counting, label log_reference)
{
    enum { FRAME_SIZE = 8 };
    struct address slot = address_at(REG_SP, 0), value = address_at(REG_SP, 4);
    struct exits exits = open_exits(masm, BARRIER_PRE, counting);
    masm_enter_frame(masm, FRAME_SIZE);
    masm_store(masm, MT_I32, slot, tmp0);
    masm_store(masm, MT_I32, value, tmp1);

    masm_binary(masm, MOP_I32_SHR_U, REG_TMP1, tmp0, operand_imm(CARD_SHIFT));
    masm_load(masm, MT_I32, REG_TMP0, address_at(REG_TMP0, 0));
    branch_if_outside_heap(masm, tmp0, exits.outcomes[OUTCOME_NULL]);
    branch_if_byte(masm, COND_EQ, card_in(REG_TMP1), CARD_YOUNG, exits.outcomes[OUTCOME_YOUNG]);
    count_outcome(masm, &exits, OUTCOME_ENQUEUED);
    masm_call_label(masm, log_reference);
    close_exits(masm, &exits);

    masm_load(masm, MT_I32, REG_TMP0, slot);
    masm_load(masm, MT_I32, REG_TMP1, value);
    masm_leave_frame(masm, FRAME_SIZE);
}

static void emit_post_barrier_and_return(struct masm *masm, bool counting, label log_card)
{
    struct exits exits = open_exits(masm, BARRIER_POST, counting);
    branch_if_outside_heap(masm, tmp1, exits.outcomes[OUTCOME_NULL]);
    masm_binary(masm, MOP_I32_XOR, REG_TMP1, tmp1, tmp0);
    branch_if(masm, COND_LT_U, tmp1, 1U << REGION_SHIFT, exits.outcomes[OUTCOME_SAME_REGION]);
    masm_binary(masm, MOP_I32_XOR, REG_TMP1, tmp1, tmp0);
    masm_binary(masm, MOP_I32_SHR_U, REG_TMP0, tmp0, operand_imm(CARD_SHIFT));
    if (counting)
        branch_if_byte(masm, COND_EQ, card_in(REG_TMP0), CARD_YOUNG, exits.outcomes[OUTCOME_YOUNG]);
    masm_branch(masm, barrier_value_is_old(masm, REG_TMP1, tmp1), exits.outcomes[OUTCOME_OLD]);
    branch_if_byte(masm, COND_NE, card_in(REG_TMP0), CARD_CLEAN, exits.outcomes[OUTCOME_DIRTY]);
    count_outcome(masm, &exits, OUTCOME_ENQUEUED);
    masm_jump(masm, log_card);
    close_exits(masm, &exits);
    masm_return(masm);
}

static void emit_store(struct masm *masm, bool counting, const label *entries)
{
    label marking = masm_label(masm), store = masm_label(masm);
    branch_if_byte(masm, COND_NE, mutator_field(offsetof(struct mutator, marking)), 0, marking);
    count_outcome(masm, &(struct exits){.kind = BARRIER_PRE, .counting = counting}, OUTCOME_INACTIVE);
    masm_bind(masm, store);
    masm_store(masm, MT_I32, address_at(REG_TMP0, 0), tmp1);
    emit_post_barrier_and_return(masm, counting, entries[ROUTINE_LOG_CARD]);

    masm_bind(masm, marking);
    emit_pre_barrier(masm, counting, entries[ROUTINE_LOG_REFERENCE]);
    masm_jump(masm, store);
}

static void emit_routine(struct masm *masm, enum barrier_routine routine, const label *entries)
{
    switch (routine) {
    case ROUTINE_LOG_REFERENCE:
        emit_append(masm, BARRIER_PRE, offsetof(struct mutator, satb), mutator_flush_satb);
        break;
    case ROUTINE_LOG_CARD:
        masm_store(masm, MT_U8, card_in(REG_TMP0), operand_imm(CARD_DIRTY));
        emit_append(masm, BARRIER_POST, offsetof(struct mutator, dirty_cards), mutator_flush_dirty_cards);
        break;
    case ROUTINE_STORE: emit_store(masm, false, entries); break;
    case ROUTINE_COUNTED_STORE: emit_store(masm, true, entries); break;
    case ROUTINE_ARRAY_PRE: barrier_emit_call_to_c(masm, (uintptr_t)barrier_array_pre); break;
    case ROUTINE_ARRAY_POST: barrier_emit_call_to_c(masm, (uintptr_t)barrier_array_post); break;
    case BARRIER_ROUTINE_COUNT: UNREACHABLE();
    }
}

void barrier_generate_routines(struct masm *masm, label entries[BARRIER_ROUTINE_COUNT])
{
    for (unsigned routine = 0; routine < BARRIER_ROUTINE_COUNT; routine++)
        entries[routine] = masm_label(masm);
    for (unsigned routine = 0; routine < BARRIER_ROUTINE_COUNT; routine++) {
        masm_align(masm, MASM_CODE_ALIGNMENT);
        masm_bind(masm, entries[routine]);
        emit_routine(masm, routine, entries);
    }
}
