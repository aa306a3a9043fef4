/* Calls and returns. */
#include "runtime/jit/baseline/compiler.h"

static void add_move(struct compiler *c, value_id id, struct operand to)
{
    const struct stack_value *value = &c->stack[id];
    VECTOR_PUSH(c->arena, &c->moves, {wasm_machine_type(value->type), to, value_operand(value)});
}

/* Plans to put `count` values where the convention has them. */
static void queue_moves(struct compiler *c, value_id first, uint32_t count)
{
    struct convention convention = {0};
    c->moves.count = 0;
    for (value_id id = first; id < first + count; id++)
        add_move(c, id, convention_next(&convention, wasm_machine_type(c->stack[id].type)));
}

void baseline_return(struct compiler *c, const struct wasm_signature *signature)
{
    queue_moves(c, c->height - signature->result_count, signature->result_count);
    moves_emit(c->masm, c->moves.items, c->moves.count);
    emit_return(c->emitter);
}

static void push_results(struct compiler *c, const struct wasm_signature *signature)
{
    struct convention convention = {0};
    for (uint32_t i = 0; i < signature->result_count; i++)
        baseline_push_from(c, signature->results[i],
                           convention_next(&convention, wasm_machine_type(signature->results[i])));
}

static void count_call(struct compiler *c, bool is_direct)
{
    if (is_direct)
        baseline_count_site(c, PROFILE_COUNT);
    else
        baseline_count_value(c);
}

/* Pops the arguments, and the funcref above them unless the call is direct. That goes to REG_TMP0. */
static void pass_arguments(struct compiler *c, uint32_t count, bool is_direct, bool is_tail)
{
    uint32_t base = c->height - count - !is_direct;
    if (!is_tail)
        baseline_settle(c, base);
    queue_moves(c, base, count);
    if (!is_direct)
        add_move(c, c->height - 1, operand_reg(REG_TMP0));
    moves_emit(c->masm, c->moves.items, c->moves.count);
    baseline_pop_to(c, base);
}

void baseline_call(struct compiler *c, const struct wasm_instruction *instruction)
{
    enum wasm_opcode opcode = instruction->opcode;
    bool is_direct = opcode == OP_CALL || opcode == OP_RETURN_CALL;
    bool is_tail = opcode == OP_RETURN_CALL || opcode == OP_RETURN_CALL_REF || opcode == OP_RETURN_CALL_INDIRECT;
    const struct wasm_module *wasm = c->module->wasm;
    const struct wasm_signature *signature =
        is_direct ? wasm_function_signature(wasm, instruction->index) : &wasm->types[instruction->index].signature;

    if (opcode == OP_CALL_INDIRECT || opcode == OP_RETURN_CALL_INDIRECT) {
        value_id index = c->height - 1;
        baseline_replace_top(c, index, translate_indirect_callee(&c->sink, instruction, index));
    }
    pass_arguments(c, signature->parameter_count, is_direct, is_tail);
    count_call(c, is_direct);
    if (is_tail) {
        if (is_direct)
            emit_tail_call(c->emitter, instruction->index);
        else
            emit_tail_call_reference(c->emitter, signature);
        c->reachable = false;
        return;
    }
    baseline_update_map(c, c->height);
    c->emitter->landing_pad = baseline_current_pad(c);
    if (is_direct)
        emit_call(c->emitter, instruction->index);
    else
        emit_call_reference(c->emitter, signature);
    push_results(c, signature);
}
