/* Instruction selection. Merges nodes into the forms that processors have single instructions for. It comes last: other
 * passes do not know those forms. */
#include "runtime/jit/optimizer/ir/fold.h"
#include "runtime/jit/optimizer/passes/passes.h"

enum { LARGEST_SCALE_SHIFT = 3 };

/* A value's note counts its uses. */
static uintptr_t use_count(const struct graph *graph, const struct node *value)
{
    return (uintptr_t)NOTE_OF(graph, value);
}

static void add_uses(struct graph *graph, struct node *value, intptr_t change)
{
    uintptr_t count = use_count(graph, value) + (uintptr_t)change;
    SET_NOTE(graph, value, (void *)count);
}

static void count_uses(struct graph *graph)
{
    EACH_BLOCK(block, &graph->blocks) {
        EACH_NODE(node, block) {
            EACH_INPUT(i, node)
                add_uses(graph, node_input(node, i), 1);
        }
    }
}

/* For a pure node whose work a user has taken over, along with its inputs. */
static void absorb(struct graph *graph, struct node *absorbed)
{
    add_uses(graph, absorbed, -1);
    if (use_count(graph, absorbed) == 0) {
        node_remove(absorbed);
        return;
    }
    EACH_INPUT(i, absorbed)
        add_uses(graph, node_input(absorbed, i), 1);
}

static bool serves_only(const struct graph *graph, const struct node *value, const struct node *user)
{
    return value->block == user->block && use_count(graph, value) == 1;
}

static void select_bit_test(struct graph *graph, struct node *node)
{
    enum condition condition = node->operation.condition;
    struct node *masked = node_input(node, 0), *zero = node_input(node, 1);
    if ((condition != COND_EQ && condition != COND_NE) || !node_is(zero, IR_CONSTANT) || node_bits(zero) ||
        !(node_is_machine(masked, MOP_I32_AND) || node_is_machine(masked, MOP_I64_AND)) ||
        !serves_only(graph, masked, node))
        return;
    node->operation.condition = condition == COND_EQ ? COND_TEST_ZERO : COND_TEST_NONZERO;
    node->inputs.items[0] = node_input(masked, 0);
    node->inputs.items[1] = node_input(masked, 1);
    absorb(graph, masked);
}

/* Sums. */

static bool is_generic(const struct node *node, enum machine_op narrow)
{
    return (node_is_machine(node, narrow) || node_is_machine(node, narrow - MOP_I32_CLZ + MOP_I64_CLZ)) &&
           !node_is_reference(node);
}

/* Whether the node is `narrow`, at either width, of something and a constant from `least` to `most`. */
static bool has_constant(const struct node *node, enum machine_op narrow, int64_t least, int64_t most)
{
    if (!is_generic(node, narrow) || !node_is(node_input(node, 1), IR_CONSTANT))
        return false;
    return node_input(node, 1)->facts.min >= least && node_input(node, 1)->facts.min <= most;
}

static int32_t constant_of(const struct node *node)
{
    return (int32_t)node_input(node, 1)->facts.min;
}

static bool is_scaling(const struct node *node)
{
    return has_constant(node, MOP_I32_SHL, 1, LARGEST_SCALE_SHIFT);
}

static struct node *base_of(const struct node *sum)
{
    return sum->inputs.count == 2 ? node_input(sum, 0) : NULL;
}

/* `base` may be NULL. */
static void become_sum(struct graph *graph, struct node *node, struct node *base, struct node *index, unsigned shift,
                       int32_t offset)
{
    struct node *inputs[] = {base ? base : index, index};
    node->operation = (struct operation){.code = IR_SUM, .shift = (uint16_t)shift, .result = node->operation.result};
    node->operation.offset = offset;
    node_set_inputs(graph, node, inputs, base ? 2 : 1);
    node->takes_low_halves = node->operation.result == WASM_I32;
}

static void select_sum_with_constant(struct graph *graph, struct node *node)
{
    struct node *inner = node_input(node, 0);
    if (!serves_only(graph, inner, node))
        return;
    if (node_is(inner, IR_SUM) && inner->operation.offset == 0)
        become_sum(graph, node, base_of(inner), node_last_input(inner), inner->operation.shift, constant_of(node));
    else if (is_scaling(inner))
        become_sum(graph, node, NULL, node_input(inner, 0), (unsigned)constant_of(inner), constant_of(node));
    else if (is_generic(inner, MOP_I32_ADD) && !node_is(node_input(inner, 1), IR_CONSTANT))
        become_sum(graph, node, node_input(inner, 0), node_input(inner, 1), 0, constant_of(node));
    else
        return;
    absorb(graph, inner);
}

static void select_sum(struct graph *graph, struct node *node)
{
    if (has_constant(node, MOP_I32_ADD, INT32_MIN, INT32_MAX)) {
        select_sum_with_constant(graph, node);
        return;
    }
    for (unsigned side = 0; side < 2 && !node_is(node_input(node, 1), IR_CONSTANT); side++) {
        struct node *scaled = node_input(node, side);
        if (is_scaling(scaled) && serves_only(graph, scaled, node)) {
            become_sum(graph, node, node_input(node, !side), node_input(scaled, 0), (unsigned)constant_of(scaled), 0);
            absorb(graph, scaled);
            return;
        }
    }
}

/* Addresses. They are reckoned in 64 bits, so they can take over only arithmetic that does not wrap. */

static bool is_in_same_loop(const struct node *value, const struct node *user)
{
    return value->block && value->block->loop == user->block->loop;
}

static bool absorb_offset(struct graph *graph, struct node *access, struct node **index)
{
    struct node *sum = *index;
    if (!node_is_machine(sum, MOP_I32_ADD) ||
        !has_constant(sum, MOP_I32_ADD, 0, (int64_t)GIB - access->operation.offset))
        return false;
    bool adds_to_natural =
        node_input(sum, 0)->facts.min >= 0 || (node_has(sum, NEVER_WRAPS) && sum->facts.min >= constant_of(sum));
    if (!adds_to_natural)
        return false;
    access->operation.offset += constant_of(sum);
    *index = node_input(sum, 0);
    absorb(graph, sum);
    return true;
}

static void absorb_scale(struct graph *graph, struct node *access, struct node **index)
{
    struct node *scaled = *index;
    if (!node_is_machine(scaled, MOP_I32_SHL) || !is_scaling(scaled))
        return;
    struct facts range = node_input(scaled, 0)->facts;
    if (range.min < 0 || range.max > UINT32_MAX >> constant_of(scaled))
        return;
    access->operation.shift = (uint16_t)constant_of(scaled);
    *index = node_input(scaled, 0);
    absorb(graph, scaled);
}

static void select_address(struct graph *graph, struct node *access)
{
    if (!node_has(access, HAS_INDEX) || access->operation.alias != ALIAS_MEMORY || access->operation.shift)
        return;
    uint32_t at = node_has(access, HAS_BASE);
    struct node *index = node_input(access, at);
    while (is_in_same_loop(index, access) && absorb_offset(graph, access, &index))
        continue;
    if (is_in_same_loop(index, access))
        absorb_scale(graph, access, &index);
    access->inputs.items[at] = index;
}

/* Widths. */

/* Such an instruction reads the low half of a register or slot, and clears the high half of its result. That holds
 * for any other operand, since an input may become a constant after the last folding. */
static bool ignores_high_half(const struct node *node, uint32_t input)
{
    if (node_compares(node))
        return input < 2;
    if (node_is(node, IR_SUM))
        return true;
    if (node_is(node, DO_STORE))
        return input == node->inputs.count - 1;
    enum machine_op op = node->operation.machine_op;
    return node_is(node, DO_MACHINE) && op >= MOP_I32_ADD && op <= MOP_I32_ROTR && !(machine_ops[op].flags & MOP_TRAPS);
}

static void bypass_wraps(struct graph *graph, struct node *node)
{
    EACH_INPUT(i, node) {
        struct node *wrap = node_input(node, i);
        if (node_is_machine(wrap, MOP_I32_WRAP_I64) && !node_is_reference(wrap) && serves_only(graph, wrap, node) &&
            ignores_high_half(node, i)) {
            node->inputs.items[i] = node_input(wrap, 0);
            node->takes_low_halves = true;
            absorb(graph, wrap);
        }
    }
}

/* A sum that is only wanted for its low half is made in 32 bits. */
static void select_narrow_sum(struct graph *graph, struct node *wrap)
{
    struct node *sum = node_input(wrap, 0);
    if (node_is_reference(wrap) || !serves_only(graph, sum, wrap))
        return;
    if (node_is(sum, IR_SUM))
        become_sum(graph, wrap, base_of(sum), node_last_input(sum), sum->operation.shift, sum->operation.offset);
    else if (has_constant(sum, MOP_I32_ADD, INT32_MIN, INT32_MAX))
        become_sum(graph, wrap, NULL, node_input(sum, 0), 0, constant_of(sum));
    else if (is_generic(sum, MOP_I32_ADD) && !node_is(node_input(sum, 1), IR_CONSTANT))
        become_sum(graph, wrap, node_input(sum, 0), node_input(sum, 1), 0, 0);
    else
        return;
    absorb(graph, sum);
}

/* The load that does what a load of `type` and then `op` do, or MT_NONE. */
static enum machine_type widened_load(enum machine_type type, enum machine_op op)
{
    switch (op) {
    case MOP_I32_EXTEND8_S: return type == MT_U8 ? MT_S8 : MT_NONE;
    case MOP_I32_EXTEND16_S: return type == MT_U16 ? MT_S16 : MT_NONE;
    case MOP_I64_EXTEND_I32_S: return type == MT_I32 ? MT_S32_TO_I64 : MT_NONE;
    case MOP_I64_EXTEND_I32_U: return type;
    case MOP_I32X4_SPLAT:
    case MOP_F32X4_SPLAT: return machine_type_size(type) == 4 ? MT_V128_32_SPLAT : MT_NONE;
    default: return MT_NONE;
    }
}

static bool select_widening_load(struct graph *graph, struct node *node)
{
    struct node *load = node_input(node, 0);
    if (!node_is(load, DO_LOAD) || node_is_reference(load) || !serves_only(graph, load, node))
        return false;
    enum machine_type type = widened_load(load->operation.type, node->operation.machine_op);
    if (type == MT_NONE)
        return false;
    load->operation.type = type;
    load->operation.result = node->operation.result;
    load->facts = node->facts;
    SET_NOTE(graph, load, NOTE_OF(graph, node));
    node_replace(node, load);
    return true;
}

static void select_for(struct graph *graph, struct node *node)
{
    if (node_is(node, DO_MACHINE) && select_widening_load(graph, node))
        return;
    if (node_compares(node))
        select_bit_test(graph, node);
    else if (is_generic(node, MOP_I32_ADD))
        select_sum(graph, node);
    else if (node_is_machine(node, MOP_I32_WRAP_I64))
        select_narrow_sum(graph, node);
}

/* Addresses go first, since they take uses away from sums. Wraps are bypassed in a sweep of their own, after all
 * else: the other rules take the inputs of a 32-bit operation for i32 values. */
bool pass_select_instructions(struct graph *graph)
{
    count_uses(graph);
    EACH_BLOCK(block, &graph->blocks) {
        EACH_NODE(node, block) {
            if (node->operation.code >= DO_LOAD && node->operation.code <= DO_STORE_LANE)
                select_address(graph, node);
        }
        EACH_NODE(node, block)
            select_for(graph, node);
    }
    EACH_BLOCK(block, &graph->blocks) {
        EACH_NODE(node, block)
            bypass_wraps(graph, node);
    }
    return true;
}
