/* Blocks and branches. A label's values arrive in their homes above the block's base, except that the single result of
 * a block arrives in a register. */
#include "runtime/jit/baseline/compiler.h"

struct label_values {
    const wasm_type *types;
    uint32_t count;
    bool in_register;
};

static struct label_values values_of(const struct block *block)
{
    const struct wasm_signature *signature = &block->signature;
    if (block->opcode == OP_LOOP)
        return (struct label_values){signature->parameters, signature->parameter_count, false};
    return (struct label_values){signature->results, signature->result_count, signature->result_count == 1};
}

static reg result_register(wasm_type type)
{
    return convention_next(&(struct convention){0}, wasm_machine_type(type)).reg;
}

/* No value moves up, so going from the deepest overwrites none that is still to be read. */
static void pass_values(struct compiler *c, const struct block *block)
{
    struct label_values values = values_of(block);
    uint32_t end = homes_end(c, block->base);
    for (uint32_t i = 0; i < values.count; i++) {
        wasm_type type = values.types[i];
        struct operand place =
            values.in_register ? operand_reg(result_register(type)) : operand_mem(frame_slot(next_home(&end, type)));
        struct operand value = value_operand(&c->stack[c->height - values.count + i]);
        move_emit(c->masm, &(struct move){wasm_machine_type(type), place, value});
    }
    c->frame_size = MAX(c->frame_size, end);
}

static void push_at_homes(struct compiler *c, const wasm_type *types, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        baseline_push_at_home(c, types[i]);
}

void baseline_branch_to(struct compiler *c, const struct block *block)
{
    if (block == c->blocks) {
        baseline_return(c, &block->signature);
        return;
    }
    pass_values(c, block);
    masm_jump(c->masm, block->target);
}

static bool needs_only_a_jump(const struct compiler *c, const struct block *block)
{
    return block != c->blocks && values_of(block).count == 0;
}

/* Blocks. */

struct block *baseline_open_block(struct compiler *c, const struct wasm_instruction *instruction)
{
    uint32_t base = c->height - instruction->block.parameter_count;
    bool is_try = instruction->opcode == OP_TRY || instruction->opcode == OP_TRY_TABLE;
    baseline_settle(c, base);
    struct block *block = &c->blocks[c->depth];
    *block = (struct block){.opcode = instruction->opcode,
                            .signature = instruction->block,
                            .base = base,
                            .handler = is_try ? c->depth : block[-1].handler,
                            .target = masm_label(c->masm)};
    if (instruction->opcode == OP_TRY_TABLE)
        block->catches = instruction->list;
    c->depth++;
    return block;
}

void baseline_if(struct compiler *c, const struct wasm_instruction *instruction, const struct test *test)
{
    baseline_settle_for_label(c, instruction->block.parameter_count);
    struct block *block = baseline_open_block(c, instruction);
    block->next_arm = masm_label(c->masm);
    uint32_t counters = baseline_count_site(c, PROFILE_IF);
    baseline_test_branch(c, test, false, block->next_arm);
    baseline_count_at(c, counters, 1);
}

void baseline_finish_arm(struct compiler *c)
{
    struct block *block = block_at(c, 0);
    if (c->reachable)
        baseline_branch_to(c, block);
    baseline_pop_to(c, block->base);
    c->reachable = false;
}

void baseline_else(struct compiler *c)
{
    struct block *block = block_at(c, 0);
    baseline_finish_arm(c);
    masm_bind(c->masm, block->next_arm);
    push_at_homes(c, block->signature.parameters, block->signature.parameter_count);
    block->opcode = OP_ELSE;
    c->reachable = true;
}

static void arrive_at_end(struct compiler *c, const struct block *block)
{
    struct label_values values = values_of(block);
    baseline_pop_to(c, block->base);
    masm_bind(c->masm, block->target);
    if (values.in_register)
        baseline_push_register(c, values.types[0], result_register(values.types[0]));
    else
        push_at_homes(c, values.types, values.count);
    c->reachable = true;
}

void baseline_end(struct compiler *c, const struct wasm_instruction *instruction)
{
    struct block *block = block_at(c, 0);
    if (block->opcode == OP_IF)
        baseline_else(c);
    bool is_joined = block != c->blocks && block->opcode != OP_LOOP && masm_label_is_used(c->masm, block->target);
    if (block == c->blocks || is_joined || block->pad.id)
        baseline_finish_arm(c);
    c->depth--;
    if (block->pad.id) {
        baseline_finish_handler(c, block, instruction);
        is_joined = masm_label_is_used(c->masm, block->target);
    }
    if (is_joined)
        arrive_at_end(c, block);
}

/* Conditional branches. */

void baseline_branch_if(struct compiler *c, uint32_t label_index, const struct test *test, bool sense)
{
    const struct block *block = block_at(c, label_index);
    uint32_t counters = baseline_count_site(c, PROFILE_BRANCH);
    if (needs_only_a_jump(c, block)) {
        baseline_test_branch(c, test, sense, block->target);
    } else {
        label not_taken = masm_label(c->masm);
        baseline_test_branch(c, test, !sense, not_taken);
        baseline_branch_to(c, block);
        masm_bind(c->masm, not_taken);
    }
    baseline_count_at(c, counters, 1);
}

static void compile_br_on_null(struct compiler *c, uint32_t label_index)
{
    value_id top = c->height - 1;
    wasm_type type = c->stack[top].type;
    reg reference = baseline_value_register(c, top);
    struct test test = baseline_test_zero(c, top, COND_EQ);
    baseline_pop_to(c, top);
    baseline_branch_if(c, label_index, &test, true);
    baseline_push_register(c, wasm_non_null(type), reference);
}

void baseline_br_on(struct compiler *c, const struct wasm_instruction *instruction)
{
    value_id top = c->height - 1;
    if (instruction->opcode == OP_BR_ON_NULL) {
        compile_br_on_null(c, instruction->index);
    } else if (instruction->opcode == OP_BR_ON_NON_NULL) {
        struct test test = baseline_test_zero(c, top, COND_NE);
        baseline_branch_if(c, instruction->index, &test, true);
        baseline_pop_to(c, top);
    } else {
        struct test test = baseline_test_type(c, top, instruction->source_type, instruction->type);
        baseline_branch_if(c, instruction->index, &test, instruction->opcode == OP_BR_ON_CAST);
    }
}

/* br_table. */

static uint32_t next_table_label(const struct wasm_instruction *instruction, struct wasm_list *labels)
{
    return labels->count ? wasm_next_label(labels) : instruction->index;
}

static label table_target(struct compiler *c, struct block *block, uint32_t offset)
{
    if (needs_only_a_jump(c, block))
        return block->target;
    if (block->table_offset != offset) {
        block->table_offset = offset;
        block->table_target = masm_label(c->masm);
    }
    return block->table_target;
}

/* Leaves in REG_TMP0 the entry that is taken, which is the last for an index out of range. */
static void choose_table_entry(struct compiler *c, uint32_t last)
{
    struct operand entry = operand_reg(REG_TMP0);
    masm_move(c->masm, MT_I32, REG_TMP0, value_operand(&c->stack[c->height - 1]));
    baseline_pop_to(c, c->height - 1);
    masm_move(c->masm, MT_I32, REG_TMP1, operand_imm(last));
    masm_select(c->masm, MT_I32, REG_TMP0, comparison_of(MT_I32, COND_LT_U, entry, operand_reg(REG_TMP1)), entry,
                operand_reg(REG_TMP1));
    uint32_t counters = baseline_add_profile_site(c, PROFILE_TABLE, (last + 1) * sizeof(uint32_t));
    if (counters)
        masm_update(c->masm, MOP_I32_ADD, address_indexed(NO_REG, REG_TMP0, 2, (int32_t)counters), operand_imm(1));
}

void baseline_br_table(struct compiler *c, const struct wasm_instruction *instruction)
{
    uint32_t count = instruction->list.count + 1;
    label *targets = ARENA_ARRAY(c->arena, label, count);
    struct wasm_list labels = instruction->list;
    for (uint32_t i = 0; i < count; i++)
        targets[i] = table_target(c, block_at(c, next_table_label(instruction, &labels)), instruction->offset);
    choose_table_entry(c, count - 1);
    masm_jump_table(c->masm, REG_TMP0, targets, count);

    labels = instruction->list;
    for (uint32_t i = 0; i < count; i++) {
        struct block *block = block_at(c, next_table_label(instruction, &labels));
        if (block->table_offset != instruction->offset)
            continue;
        block->table_offset = 0;
        masm_bind(c->masm, block->table_target);
        baseline_branch_to(c, block);
    }
}
