/* Where paths part and meet. A forward merge gets a phi only for a value that differs between its paths. */
#include "runtime/jit/optimizer/builder/builder.h"
#include "runtime/jit/optimizer/ir/fold.h"

struct merge merge_of(const struct builder *builder, const wasm_type *operand_types, uint32_t operand_count)
{
    return (struct merge){
        .local_count = builder->local_count, .operand_count = operand_count, .operand_types = operand_types};
}

static struct node *carried_value(const struct builder *builder, const struct merge *merge, uint32_t index)
{
    return index < merge->local_count ? builder->locals[index]
                                      : top_operands(builder, merge->operand_count)[index - merge->local_count];
}

static void merge_value(struct builder *builder, struct merge *merge, uint32_t index)
{
    struct graph *graph = builder->graph;
    struct node *value = carried_value(builder, merge, index), *phi = merge->values[index];
    if (phi->block != merge->block || !node_is(phi, IR_PHI)) {
        if (phi == value || merge->is_loop)
            return;
        struct node *earlier = phi;
        phi = merge->values[index] = node_new_phi(graph, merge->block, merge_type(builder, merge, index));
        phi->facts = earlier->facts;
        graph_spend(graph, merge->block->predecessors.count);
        while (phi->inputs.count < merge->block->predecessors.count)
            VECTOR_PUSH(graph->arena, &phi->inputs, earlier);
    }
    VECTOR_PUSH(graph->arena, &phi->inputs, value);
    if (!merge->is_loop)
        phi->facts =
            facts_both(facts_of_type(graph->module, phi->operation.result), facts_either(phi->facts, value->facts));
}

void merge_jump(struct builder *builder, struct merge *merge)
{
    if (!builder->block)
        return;
    uint32_t count = merge->local_count + merge->operand_count;
    bool is_first = !merge->block;
    graph_spend(builder->graph, is_first ? count / 2 : count / 8);
    if (is_first) {
        merge->block = block_new(builder->graph);
        merge->values = ARENA_ARRAY(builder_arena(builder), struct node *, count);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (is_first)
            merge->values[i] = carried_value(builder, merge, i);
        else
            merge_value(builder, merge, i);
    }
    if (!merge->is_loop)
        merge->block->frequency += builder->block->frequency;
    block_end_in_jump(builder->graph, builder->block, merge->block);
    builder->block = NULL;
}

void merge_resume(struct builder *builder, struct merge *merge, uint32_t base)
{
    builder->stack.count = base;
    builder->block = merge->block;
    merge->block = NULL;
    if (!builder->block)
        return;
    for (uint32_t i = 0; i < merge->local_count; i++)
        builder->locals[i] = merge->values[i];
    for (uint32_t i = 0; i < merge->operand_count; i++)
        builder_push(builder, merge->values[merge->local_count + i]);
}

struct fork builder_branch(struct builder *builder, struct operation test, struct node *const *inputs,
                           double probability)
{
    struct graph *graph = builder->graph;
    struct block *from = builder->block;
    test.code = test.code == DO_COMPARE ? IR_BRANCH : IR_BRANCH_TYPE;
    test.result = WASM_BOTTOM;
    struct node *branch = builder_append(builder, &test, inputs, test.code == IR_BRANCH ? 2 : 1);
    enum outcome outcome = builder->entry_loop ? OUTCOME_UNKNOWN : fold_decide_node(graph, fold_node(graph, branch));
    if (outcome != OUTCOME_UNKNOWN) {
        node_remove(branch);
        return outcome == OUTCOME_TRUE ? (struct fork){from, NULL} : (struct fork){NULL, from};
    }
    if (probability < 0) {
        branch->operation.flags |= IS_UNPROFILED;
        probability = 0.5;
    }
    struct block *yes = block_branch_off(graph, from, probability);
    return (struct fork){yes, block_branch_off(graph, from, 1 - probability)};
}

struct fork builder_branch_if_nonzero(struct builder *builder, struct node *value, double probability)
{
    struct node *inputs[] = {value, graph_constant(builder->graph, value->operation.result, 0)};
    return builder_branch(builder, (struct operation){.code = DO_COMPARE, .type = MT_I32, .condition = COND_NE}, inputs,
                          probability);
}
