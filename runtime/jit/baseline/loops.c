/* Loops, and on-stack replacement (OSR): a running call moves between the tiers at the head of a loop.
 *
 * The state crosses in the transfer slots: the locals, then the operands, then the exceptions that legacy catch blocks
 * hold. The side that gives it up leaves its frame and jumps, and no safepoint falls before the other has read it. Each
 * loop has code for its operands; the code for the locals is shared. */
#include "runtime/jit/baseline/compiler.h"

/* A loop that calls can move at has two moves for each operand, and a few instructions more. All of them together get
 * an allowance, in operands, that keeps the code in step with the function's size. */
enum { MOST_OPERANDS = 64, TRANSFER_COST = 4, BASIC_ALLOWANCE = 4096, BYTES_PER_OPERAND = 4 };

enum direction { TO_TRANSFER, FROM_TRANSFER };

struct loop_head {
    struct compiler *compiler;
    struct loop_profile *profile;
    label head;
    const struct stack_value *stack;
    uint32_t height;
};

static void transfer_value(struct compiler *c, wasm_type type, struct operand place, uint32_t slot,
                           enum direction direction)
{
    if (direction == TO_TRANSFER)
        masm_store(c->masm, wasm_machine_type(type), transfer_slot(slot), place);
    else if (place.kind == OPERAND_MEMORY)
        masm_store(c->masm, wasm_machine_type(type), place.address, operand_mem(transfer_slot(slot)));
}

static void transfer_locals(struct compiler *c, enum direction direction)
{
    for (uint32_t i = 0; i < c->source->local_count; i++)
        transfer_value(c, c->local_types[i], operand_mem(frame_slot(c->local_homes[i])), i, direction);
}

static void transfer_stack(const struct loop_head *loop, enum direction direction)
{
    uint32_t slot = loop->compiler->source->local_count;
    for (int caught = false; caught <= true; caught++) {
        for (const struct stack_value *value = loop->stack; value < loop->stack + loop->height; value++) {
            if (value->is_caught == caught)
                transfer_value(loop->compiler, value->type, value_operand(value), slot++, direction);
        }
    }
}

static void emit_way_back(const struct loop_head *loop)
{
    struct compiler *c = loop->compiler;
    label operands = masm_label(c->masm);
    VECTOR_PUSH(c->arena, &c->loop_entries, {loop->profile, masm_here(c->masm)});
    masm_lea_label(c->masm, REG_TMP0, operands);
    masm_jump(c->masm, c->enter_loop);
    masm_bind(c->masm, operands);
    transfer_stack(loop, FROM_TRANSFER);
    masm_jump(c->masm, loop->head);
}

static void emit_alarm(struct emitter *emitter, void *context)
{
    const struct loop_head *loop = context;
    struct masm *masm = emitter->masm;
    masm_move(masm, MT_I32, REG_TMP0, operand_imm(low_address(loop->profile)));
    emit_stub_call(emitter, STUB_HOT_LOOP);
    if (!loop->profile->can_enter) {
        masm_jump(masm, loop->head);
        return;
    }
    masm_branch(masm, comparison_of(MT_I64, COND_EQ, operand_reg(REG_TMP0), operand_imm(0)), loop->head);
    transfer_stack(loop, TO_TRANSFER);
    masm_jump(masm, loop->compiler->leave_loop);
    emit_way_back(loop);
}

/* The way back has no stack check, so the frame must be a small one. */
static bool can_transfer(const struct compiler *c)
{
    size_t most_values = (size_t)c->source->local_count + c->source->max_operands + c->source->max_blocks;
    uint32_t allowance = BASIC_ALLOWANCE + (c->source->end_offset - c->source->code_offset) / BYTES_PER_OPERAND;
    return c->height <= MOST_OPERANDS && c->transfer_costs < allowance &&
           c->source->local_count + c->height <= TRANSFER_SLOTS &&
           most_values * sizeof(union slot) <= STACK_RESERVE / 4;
}

static void count_turn(struct compiler *c, label head)
{
    struct loop_head loop = {.compiler = c, .head = head};
    loop.profile = low_pointer(baseline_add_profile_site(c, PROFILE_LOOP, sizeof *loop.profile));
    loop.profile->function = low_address(c->function);
    loop.profile->offset = c->emitter->position.offset;
    loop.profile->can_enter = can_transfer(c);
    if (loop.profile->can_enter) {
        loop.stack = arena_copy(c->arena, c->stack, c->height * sizeof *c->stack);
        loop.height = c->height;
        c->transfer_costs += TRANSFER_COST + c->height;
    }
    if (!c->leave_loop.id) {
        c->leave_loop = masm_label(c->masm);
        c->enter_loop = masm_label(c->masm);
    }
    baseline_count_hotness(c, emit_deferred(c->emitter, emit_alarm, &loop, sizeof loop));
    baseline_count_at(c, low_address(&loop.profile->turns), 0);
}

void baseline_loop(struct compiler *c, const struct wasm_instruction *instruction)
{
    const struct wasm_signature *signature = &instruction->block;
    baseline_settle_for_label(c, signature->parameter_count);
    struct block *block = baseline_open_block(c, instruction);
    /* A later turn may bring any value of the declared type. */
    for (uint32_t i = 0; i < signature->parameter_count; i++)
        c->stack[block->base + i].type = signature->parameters[i];
    masm_bind(c->masm, block->target);
    baseline_update_map(c, c->height);
    emit_poll(c->emitter);
    if (c->profile)
        count_turn(c, block->target);
}

void baseline_emit_loop_transfers(struct compiler *c)
{
    masm_emit_deferred(c->masm);
    if (c->loop_entries.count == 0)
        return;
    c->emitter->in_frame = true;
    masm_bind(c->masm, c->leave_loop);
    transfer_locals(c, TO_TRANSFER);
    emit_leave_frame(c->emitter);
    masm_jump_to(c->masm, operand_reg(REG_TMP0));

    masm_bind(c->masm, c->enter_loop);
    emit_enter_frame(c->emitter);
    transfer_locals(c, FROM_TRANSFER);
    masm_jump_to(c->masm, operand_reg(REG_TMP0));
}

void baseline_publish_loop_entries(const struct compiler *c)
{
    VECTOR_EACH(entry, &c->loop_entries)
        entry->loop->baseline_entry = c->code->start + masm_offset(c->masm, entry->place);
}
