#include "runtime/jit/lower/lower.h"
#include "runtime/jit/optimizer/backend/emit.h"
#include "runtime/jit/profile.h"

struct operand generator_operand(const struct generator *generator, const struct node *value, reg r)
{
    if (r != NO_REG)
        return operand_reg(r);
    if (!node_is(value, IR_CONSTANT))
        return operand_mem(address_at(REG_SP, (int32_t)regalloc_node(&generator->regalloc, value)->slot));
    return value->operation.result == WASM_V128 ? operand_v128(value->operation.bytes)
                                                : operand_imm((int64_t)node_bits(value));
}

struct operand generator_input(const struct generator *generator, const struct node *node, uint32_t input)
{
    const struct node *value = node_input(node, input);
    if (!regalloc_node(&generator->regalloc, value)->is_operand)
        return generator_operand(generator, value, regalloc_node(&generator->regalloc, node)->input_regs[input]);
    struct operand inputs[2];
    EACH_INPUT(i, value)
        inputs[i] = generator_input(generator, value, i);
    return operand_mem(lower_address(generator->emitter, &value->operation, inputs));
}

void generator_note_operand_trap(struct generator *generator, const struct node *node)
{
    const struct node *load = node->previous;
    if (!load || !regalloc_node(&generator->regalloc, load)->is_operand || !node_has(load, MAY_TRAP))
        return;
    generator->emitter->position = load->position;
    emit_trap_site(generator->emitter, masm_fault_site(generator->masm), load->operation.trap);
}

void generator_add_move(struct generator *generator, const struct node *value, struct operand to, struct operand from)
{
    bool stays = to.kind == OPERAND_REG ? operand_is_reg(from, to.reg)
                                        : from.kind == OPERAND_MEMORY && from.address.base == to.address.base &&
                                              from.address.offset == to.address.offset;
    if (!stays)
        VECTOR_PUSH(generator->graph->arena, &generator->moves, {node_machine_type(value), to, from});
}

void generator_flush_moves(struct generator *generator)
{
    if (generator->moves.count)
        moves_emit(generator->masm, generator->moves.items, generator->moves.count);
    generator->moves.count = 0;
}

static void emit_spill(struct generator *generator, const struct node *value, reg from)
{
    masm_store(generator->masm, node_machine_type(value), generator_operand(generator, value, NO_REG).address,
               operand_reg(from));
}

void generator_spill_early(struct generator *generator, const struct node *value, reg from)
{
    if (from != NO_REG && regalloc_node(&generator->regalloc, value)->is_spilled_early)
        emit_spill(generator, value, from);
}

void generator_emit_transfers(struct generator *generator, const struct node *node)
{
    VECTOR_EACH(transfer, &regalloc_node(&generator->regalloc, node)->transfers) {
        const struct node *value = transfer->value;
        if (!transfer->is_spill)
            masm_move(generator->masm, node_machine_type(value), transfer->reg,
                      generator_operand(generator, value, NO_REG));
        else if (!regalloc_node(&generator->regalloc, value)->is_spilled_early)
            emit_spill(generator, value, transfer->reg);
    }
}

/* A reference that is both in a register and in its slot is a root in both. */
static void set_stack_map(struct generator *generator, const struct node *node)
{
    uint32_t regs = 0;
    generator->offsets.count = 0;
    VECTOR_EACH(root, &regalloc_node(&generator->regalloc, node)->roots) {
        const struct regalloc_node *value = regalloc_node(&generator->regalloc, root->value);
        regs |= root->reg == NO_REG ? 0 : (uint32_t)REG_BIT(root->reg);
        if (root->in_slot || value->is_spilled_early)
            VECTOR_PUSH(generator->graph->arena, &generator->offsets, value->slot);
    }
    slot_set slots = emitter_list_slots(generator->emitter, generator->offsets.items, generator->offsets.count);
    generator->emitter->map = (struct stack_map){slots, regs};
}

static void pass_values(struct generator *generator, const struct node *node, uint32_t count)
{
    struct convention convention = {0};
    for (uint32_t i = 0; i < count; i++) {
        const struct node *value = node_input(node, i);
        generator_add_move(generator, value, convention_next(&convention, node_machine_type(value)),
                           generator_input(generator, node, i));
    }
}

static label landing_pad_of(const struct generator *generator, const struct node *call)
{
    const struct node *following = node_after_results(call);
    return node_is(following, IR_CATCH) ? regalloc_block(&generator->regalloc, block_successor(call->block, 1))->label
                                        : (label){0};
}

static void emit_call_node(struct generator *generator, const struct node *call)
{
    struct emitter *emitter = generator->emitter;
    bool is_direct = node_is(call, IR_CALL);
    uint32_t count = call->inputs.count - !is_direct;
    pass_values(generator, call, count);
    if (!is_direct)
        generator_add_move(generator, node_input(call, count), operand_reg(REG_TMP0),
                           generator_input(generator, call, count));
    generator_flush_moves(generator);
    emitter->landing_pad = landing_pad_of(generator, call);
    if (is_direct)
        (node_has(call, IS_TAIL_CALL) ? emit_tail_call : emit_call)(emitter, call->operation.callee);
    else
        (node_has(call, IS_TAIL_CALL) ? emit_tail_call_reference
                                      : emit_call_reference)(emitter, call_signature(generator->graph, call));
    emitter->landing_pad = (label){0};
}

static void emit_handover(struct generator *generator, const struct node *node)
{
    EACH_INPUT(i, node)
        masm_store(generator->masm, node_machine_type(node_input(node, i)), transfer_slot(i),
                   generator_input(generator, node, i));
    emit_leave_frame(generator->emitter);
    masm_jump_near(generator->masm, profile_baseline_entry(generator->emitter->profile, node->position.offset));
}

static void emit_next_object(struct generator *generator, const struct node *node, reg dst)
{
    reg leader = generator_input(generator, node, 0).reg;
    masm_lea(generator->masm, MT_I32, dst, address_at(leader, (int32_t)node->operation.spare));
    masm_store(generator->masm, MT_I32, address_at(dst, 0), operand_imm(node->operation.shape));
}

static reg input_in_reg(struct generator *generator, const struct node *node, uint32_t input, reg spare)
{
    struct operand operand = generator_input(generator, node, input);
    if (operand.kind == OPERAND_REG)
        return operand.reg;
    masm_move(generator->masm, node_machine_type(node), spare, operand);
    return spare;
}

static void emit_sum(struct generator *generator, const struct node *sum, reg dst)
{
    uint32_t last = sum->inputs.count - 1;
    reg base = last ? input_in_reg(generator, sum, 0, REG_TMP0) : NO_REG;
    reg index = input_in_reg(generator, sum, last, REG_TMP1);
    if (base == NO_REG && sum->operation.shift == 0) {
        base = index;
        index = NO_REG;
    }
    masm_lea(generator->masm, node_machine_type(sum), dst,
             address_indexed(base, index, sum->operation.shift, sum->operation.offset));
}

static void emit_operation(struct generator *generator, const struct node *node, reg dst)
{
    struct operand inputs[OPERATION_MAX_INPUTS] = {0};
    EACH_INPUT(i, node)
        inputs[i] = generator_input(generator, node, i);
    if (!regalloc_node(&generator->regalloc, node)->is_operand)
        lower_operation(generator->emitter, &node->operation, dst, inputs, node->inputs.count);
    generator_note_operand_trap(generator, node);
}

void generator_emit_node(struct generator *generator, const struct node *node)
{
    struct emitter *emitter = generator->emitter;
    reg dst = regalloc_node(&generator->regalloc, node)->dst;
    emitter->position = node->position;
    if (node_effects(node) & (EFFECT_CALL | EFFECT_SAFEPOINT))
        set_stack_map(generator, node);
    switch (node->operation.code) {
    case IR_PARAMETER:
    case IR_RESULT: masm_move(generator->masm, node_machine_type(node), dst, node_arrival(node)); break;
    case IR_CALL:
    case IR_CALL_REFERENCE: emit_call_node(generator, node); break;
    case IR_POLL: emit_poll(emitter); break;
    case IR_NEXT_OBJECT: emit_next_object(generator, node, dst); break;
    case IR_SUM: emit_sum(generator, node, dst); break;
    case IR_RETURN:
        pass_values(generator, node, node->inputs.count);
        generator_flush_moves(generator);
        emit_return(emitter);
        break;
    case IR_THROW: emit_throw(emitter, generator_input(generator, node, 0)); break;
    case IR_TRAP: emit_trap(emitter, node->operation.trap); break;
    case IR_TO_BASELINE: emit_handover(generator, node); break;
    case IR_CAUGHT:
    case IR_GONE: break;
    default: emit_operation(generator, node, dst); break;
    }
    if (dst != NO_REG)
        generator_check_value(generator, node, dst);
    generator_spill_early(generator, node, dst);
}
