/* Throwing and catching, by try_table and by the older try. A handler starts at its block's landing pad, with the
 * exception on the stack at the block's base, and tests the tags in turn. A throw that has a handler in the same
 * function is a jump to its pad. */
#include "runtime/jit/baseline/compiler.h"

/* A pad is made only when something needs it, so the handlers of a block that cannot throw are never compiled. */
static label pad_within(struct compiler *c, const struct block *block)
{
    if (block->handler == NO_HANDLER)
        return (label){0};
    struct block *handler = &c->blocks[block->handler];
    if (!handler->pad.id)
        handler->pad = masm_label(c->masm);
    return handler->pad;
}

label baseline_current_pad(struct compiler *c)
{
    return pad_within(c, block_at(c, 0));
}

static void throw_within(struct compiler *c, const struct block *block, value_id exception)
{
    struct operand thrown = value_operand(&c->stack[exception]);
    label pad = pad_within(c, block);
    if (pad.id) {
        masm_move(c->masm, MT_I32, exception_reg(), thrown);
        masm_jump(c->masm, pad);
    } else {
        c->emitter->landing_pad = pad;
        emit_throw(c->emitter, thrown);
    }
    c->reachable = false;
}

static const struct wasm_signature *payload_of(const struct compiler *c, uint32_t tag)
{
    return wasm_tag_signature(c->module->wasm, tag);
}

void baseline_throw(struct compiler *c, const struct wasm_instruction *instruction)
{
    value_id exception = c->height - 1;
    if (instruction->opcode == OP_THROW) {
        const value_id *payload = baseline_top_values(c, payload_of(c, instruction->index)->parameter_count);
        exception = translate_new_exception(&c->sink, instruction->index, payload);
    } else if (instruction->opcode == OP_RETHROW) {
        exception = block_at(c, instruction->index)->base;
    } else {
        translate_null_check(&c->sink, exception, TRAP_NULL_EXCEPTION);
    }
    throw_within(c, block_at(c, 0), exception);
}

/* Catching. The exception is at home at the block's base between one clause and the next. */

static void push_exception(struct compiler *c)
{
    baseline_push_at_home(c, wasm_non_null(WASM_EXNREF))->is_caught = true;
    baseline_settle(c, c->height);
}

static void land(struct compiler *c, const struct block *block)
{
    emit_landing_pad(c->emitter, block->pad);
    push_exception(c);
    masm_store(c->masm, MT_I32, frame_slot(c->stack[block->base].home), operand_reg(exception_reg()));
}

/* Pushes the payload of an exception that has this tag. Returns where control goes if it has another. */
static label match_tag(struct compiler *c, value_id exception, uint32_t tag)
{
    label mismatch = masm_label(c->masm);
    struct test test = baseline_test_zero(c, translate_tag_test(&c->sink, exception, tag), COND_EQ);
    baseline_test_branch(c, &test, true, mismatch);
    baseline_pop_to(c, exception + 1);
    for (uint32_t i = 0; i < payload_of(c, tag)->parameter_count; i++)
        baseline_replace_top(c, exception + 1 + i, translate_payload(&c->sink, exception, tag, i));
    return mismatch;
}

void baseline_catch(struct compiler *c, const struct wasm_instruction *instruction)
{
    struct block *block = block_at(c, 0);
    bool is_first = block->opcode == OP_TRY;
    block->handler = block[-1].handler;
    baseline_finish_arm(c);
    if (!block->pad.id)
        return;
    block->opcode = instruction->opcode;
    if (is_first) {
        land(c, block);
    } else {
        masm_bind(c->masm, block->next_arm);
        push_exception(c);
    }
    if (instruction->opcode == OP_CATCH)
        block->next_arm = match_tag(c, block->base, instruction->index);
    c->reachable = true;
}

/* Returns whether an exception can get past all the clauses. */
static bool dispatch_clauses(struct compiler *c, const struct block *block)
{
    value_id exception = block->base;
    for (struct wasm_list clauses = block->catches; clauses.count;) {
        struct wasm_catch clause = wasm_next_catch(&clauses);
        label mismatch = clause.has_tag ? match_tag(c, exception, clause.tag) : (label){0};
        if (clause.has_reference) {
            reg copy = baseline_value_register(c, exception);
            release_registers(c);
            baseline_push_register(c, c->stack[exception].type, copy);
        }
        baseline_branch_to(c, block_at(c, clause.label));
        baseline_pop_to(c, exception + 1);
        if (!clause.has_tag)
            return false;
        masm_bind(c->masm, mismatch);
    }
    return true;
}

void baseline_finish_handler(struct compiler *c, const struct block *block, const struct wasm_instruction *instruction)
{
    if (block->opcode == OP_CATCH_ALL)
        return;
    if (block->opcode == OP_CATCH) {
        masm_bind(c->masm, block->next_arm);
        push_exception(c);
    } else {
        land(c, block);
    }
    if (dispatch_clauses(c, block))
        throw_within(c, block_at(c, instruction->opcode == OP_DELEGATE ? instruction->index : 0), block->base);
}
