/* The baseline tier's sink, which lowers each operation as it comes. A value's id is its place on the stack: what a
 * translation makes is pushed above the instruction's operands, and all but the result is popped when it is done. */
#include "runtime/jit/baseline/compiler.h"

#include "runtime/jit/lower/lower.h"

static struct compiler *compiler_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct compiler, sink);
}

static value_id make_constant(struct sink *sink, wasm_type type, const uint64_t bits[2])
{
    baseline_push_constant(compiler_of(sink), type, bits);
    return compiler_of(sink)->height - 1;
}

static wasm_type type_of(struct sink *sink, value_id value)
{
    return compiler_of(sink)->stack[value].type;
}

static void hold_inputs(struct compiler *c, const struct operation *operation, const value_id *inputs, unsigned count,
                        struct operand *operands)
{
    for (unsigned i = 0; i < count; i++)
        operands[i] = hold_value(c, inputs[i]);
    for (unsigned i = 0; i < count; i++) {
        if (operands[i].kind == OPERAND_REG)
            continue;
        const struct stack_value *input = &c->stack[inputs[i]];
        const uint64_t *bits = input->type == WASM_V128 ? input->v128 : &input->bits;
        if (lower_needs_register(operation, i, input->place == IS_CONSTANT ? bits : NULL))
            operands[i] = operand_reg(baseline_value_register(c, inputs[i]));
    }
}

static value_id apply(struct sink *sink, const struct operation *operation, const value_id *inputs, unsigned count)
{
    struct compiler *c = compiler_of(sink);
    unsigned effects = operation_effects(operation);
    if (effects & EFFECT_CALL)
        baseline_settle(c, c->height);
    struct operand operands[OPERATION_MAX_INPUTS];
    hold_inputs(c, operation, inputs, count, operands);
    reg result = operation->result ? baseline_take_register(c, operation->result) : NO_REG;
    if (effects & (EFFECT_CALL | EFFECT_SAFEPOINT))
        baseline_update_map(c, c->height);
    lower_operation(c->emitter, operation, result, operands, count);
    release_registers(c);
    if (!operation->result)
        return NO_VALUE;
    baseline_push_register(c, operation->result, result);
    return c->height - 1;
}

void baseline_open_sink(struct compiler *c)
{
    c->sink = (struct sink){c->module, make_constant, apply, type_of};
}

const value_id *baseline_top_values(struct compiler *c, uint32_t count)
{
    VECTOR_RESERVE(c->arena, &c->operands, count);
    for (uint32_t i = 0; i < count; i++)
        c->operands.items[i] = c->height - count + i;
    return c->operands.items;
}

void baseline_translate(struct compiler *c, const struct wasm_instruction *instruction)
{
    uint32_t count = translate_operand_count(c->module, instruction);
    uint32_t base = c->height - count;
    value_id result = translate_instruction(&c->sink, instruction, baseline_top_values(c, count));
    if (result == NO_VALUE)
        baseline_pop_to(c, base);
    else
        baseline_replace_top(c, base, result);
}

/* Tests that feed a branch, and so need no value. */

static struct test test_pair(enum machine_type type, enum condition condition, struct operand a, struct operand b)
{
    struct operation compare = {.code = DO_COMPARE, .type = type, .condition = condition, .result = WASM_I32};
    return (struct test){compare, {a, b}};
}

struct test baseline_test_zero(struct compiler *c, value_id value, enum condition condition)
{
    return test_pair(wasm_machine_type(c->stack[value].type), condition, hold_value(c, value), operand_imm(0));
}

struct test baseline_test_type(struct compiler *c, value_id value, wasm_type source, wasm_type target)
{
    struct test test = {.operation = translate_type_test(c->module, source, target)};
    hold_inputs(c, &test.operation, &value, 1, test.inputs);
    return test;
}

bool baseline_test_instruction(struct compiler *c, const struct wasm_instruction *instruction, struct test *test)
{
    enum wasm_opcode opcode = instruction->opcode;
    enum condition condition = COND_EQ;
    value_id top = c->height - 1;
    if (opcode == OP_I32_EQZ || opcode == OP_I64_EQZ || opcode == OP_REF_IS_NULL) {
        *test = baseline_test_zero(c, top, COND_EQ);
    } else if (opcode == OP_REF_TEST || opcode == OP_REF_TEST_NULL) {
        *test = baseline_test_type(c, top, c->stack[top].type, instruction->type);
    } else if (opcode == OP_REF_EQ ||
               (wasm_opcode_is_numeric(opcode) && machine_op_condition(wasm_machine_op(opcode), &condition))) {
        *test = test_pair(wasm_machine_type(c->stack[top].type), condition, hold_value(c, top - 1), hold_value(c, top));
        top--;
    } else {
        return false;
    }
    baseline_pop_to(c, top);
    return true;
}

void baseline_test_branch(struct compiler *c, const struct test *test, bool sense, label target)
{
    lower_branch(c->emitter, &test->operation, test->inputs, sense, target);
    release_registers(c);
}
