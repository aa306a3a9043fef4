/* Merges nodes into the forms that processors have single instructions for. It comes last: other passes do not know
 * those forms. */
#include "runtime/jit/optimizer/ir/fold.h"
#include "runtime/jit/optimizer/passes/passes.h"

/* A value's note counts its uses. */
static uintptr_t use_count(const struct graph *graph, const struct node *value)
{
    return (uintptr_t)NOTE_OF(graph, value);
}

static void count_uses(struct graph *graph)
{
    EACH_BLOCK(block, &graph->blocks) {
        EACH_NODE(node, block) {
            EACH_INPUT(i, node) {
                struct node *input = node_input(node, i);
                uintptr_t count = use_count(graph, input) + 1;
                SET_NOTE(graph, input, (void *)count);
            }
        }
    }
}

static bool serves_only(const struct graph *graph, const struct node *value, const struct node *user)
{
    return value->block == user->block && use_count(graph, value) == 1;
}

static bool select_bit_test(const struct graph *graph, struct node *node)
{
    enum condition condition = node->operation.condition;
    struct node *masked = node_input(node, 0), *zero = node_input(node, 1);
    if ((condition != COND_EQ && condition != COND_NE) || !node_is(zero, IR_CONSTANT) || node_bits(zero) ||
        !(node_is_machine(masked, MOP_I32_AND) || node_is_machine(masked, MOP_I64_AND)) ||
        !serves_only(graph, masked, node))
        return false;
    node->operation.condition = condition == COND_EQ ? COND_TEST_ZERO : COND_TEST_NONZERO;
    node->inputs.items[0] = node_input(masked, 0);
    node->inputs.items[1] = node_input(masked, 1);
    node_remove(masked);
    return true;
}

bool select_instructions(struct graph *graph)
{
    bool changed = false;
    count_uses(graph);
    EACH_BLOCK(block, &graph->blocks) {
        EACH_NODE(node, block) {
            if (node_compares(node))
                changed |= select_bit_test(graph, node);
        }
    }
    return changed;
}
