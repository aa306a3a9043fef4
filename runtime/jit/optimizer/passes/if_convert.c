/* If-conversion. Turns a branch that only chooses between a few cheap values into selects, if it goes both ways often
 * enough that the processor is likely to guess wrong. Both sides then always run. */
#include "runtime/jit/optimizer/passes/passes.h"

/* In instructions. The profile cannot tell a pattern from chance, so a wrong guess counts for about half its cost. */
#define WRONG_GUESS_COST 36
enum { SELECT_COST = 2, TOO_COSTLY = WRONG_GUESS_COST };

static bool is_cheap_machine_op(enum machine_op op)
{
    if (machine_ops[op].flags & MOP_TRAPS)
        return false;
    return op <= MOP_F32_NEG || op == MOP_F64_ABS || op == MOP_F64_NEG || (op >= MOP_F32_ADD && op <= MOP_F32_MUL) ||
           (op >= MOP_F64_ADD && op <= MOP_F64_MUL) || (op >= MOP_I32_WRAP_I64 && op <= MOP_I64_EXTEND32_S);
}

static unsigned cost_of_side(const struct block *side)
{
    unsigned cost = 0;
    for (const struct node *node = side->first; node != side->last && cost < TOO_COSTLY; node = node->next) {
        if (node_is(node, DO_SELECT) || node_is(node, DO_COMPARE))
            cost += SELECT_COST;
        else
            cost += node_is(node, DO_MACHINE) && is_cheap_machine_op(node->operation.machine_op) ? 1 : TOO_COSTLY;
    }
    return cost;
}

/* For the other combinations, some target would branch after all. */
static bool has_select(const struct operation *test, enum machine_type type)
{
    if (machine_type_is_vector_class(type))
        return type == test->type;
    return !machine_type_is_vector_class(test->type) || test->condition > COND_NE;
}

static bool is_worth_converting(struct graph *graph, const struct block *block)
{
    if (!block_ends_in(block, IR_BRANCH) || node_has(block->last, IS_UNPROFILED))
        return false;
    const struct block *yes = block_successor(block, 0), *no = block_successor(block, 1);
    if (!block_ends_in(yes, IR_JUMP) || !block_ends_in(no, IR_JUMP) ||
        block_successor(yes, 0) != block_successor(no, 0))
        return false;
    unsigned cost = cost_of_side(yes) + cost_of_side(no);
    EACH_PHI(phi, block_successor(yes, 0)) {
        graph_spend(graph, 1);
        if (phi_input_from(phi, yes) != phi_input_from(phi, no))
            cost += has_select(&block->last->operation, node_machine_type(phi)) ? SELECT_COST : TOO_COSTLY;
    }
    return cost <
           WRONG_GUESS_COST * MIN(block->successors.items[0].probability, block->successors.items[1].probability);
}

/* What was known of the nodes may have rested on the branch. */
static void hoist(const struct graph *graph, struct block *side, struct node *branch)
{
    while (side->first != side->last) {
        struct node *node = side->first;
        node_remove(node);
        node_insert_before(branch, node);
        node->facts = facts_of_type(graph->module, node->operation.result);
        node->operation.flags &= ~NEVER_WRAPS;
    }
}

static void convert(struct graph *graph, struct block *block)
{
    struct node *branch = block->last;
    struct block *yes = block_successor(block, 0), *no = block_successor(block, 1);
    hoist(graph, yes, branch);
    hoist(graph, no, branch);
    EACH_PHI(phi, block_successor(yes, 0)) {
        struct node *inputs[] = {node_input(branch, 0), node_input(branch, 1), phi_input_from(phi, yes),
                                 phi_input_from(phi, no)};
        if (inputs[2] == inputs[3])
            continue;
        struct operation select = {.code = DO_SELECT,
                                   .type = branch->operation.type,
                                   .condition = branch->operation.condition,
                                   .result = phi->operation.result};
        struct node *chosen = node_new_before(graph, branch, &select, inputs, COUNT_OF(inputs));
        chosen->facts = phi->facts;
        phi->inputs.items[yes->jump_index] = chosen;
    }
    block_reopen(no);
    block_keep_successor(graph, block, 0);
}

bool pass_if_convert(struct graph *graph)
{
    bool changed = false;
    EACH_BLOCK(block, &graph->blocks) {
        if (block->last && is_worth_converting(graph, block)) {
            convert(graph, block);
            changed = true;
        }
    }
    return changed;
}
