#include "runtime/jit/optimizer/ir/dump.h"
#include "runtime/jit/optimizer/ir/flow.h"

#include <stdio.h>
#include <stdlib.h>

static const char *check_edges(const struct block *block)
{
    if (!block->last || !(node_effects(block->last) & EFFECT_ENDS_BLOCK))
        return "has no terminator";
    bool jumps = block_ends_in(block, IR_JUMP);
    VECTOR_EACH(edge, &block->successors) {
        if (!jumps && block_is_merge(edge->to))
            return "branches to a merge";
        if (edge->to->predecessors.items[jumps ? block->jump_index : 0] != block)
            return "is not its successor's predecessor";
    }
    if (block_ends_in(block, IR_CATCH) && !node_is(block->last->previous, IR_RESULT) &&
        !node_is_call(block->last->previous))
        return "catches after something other than a call";
    return NULL;
}

/* Nodes that have been seen are noted. */
static const char *check_node(const struct graph *graph, const struct block *block, const struct node *node)
{
    bool is_phi = node_is(node, IR_PHI);
    if (node->block != block || node->replacement)
        return "holds a removed node";
    if (is_phi &&
        (node->inputs.count != block->predecessors.count || (node->previous && !node_is(node->previous, IR_PHI))))
        return "has a misplaced phi";
    if (node_is(node, IR_CAUGHT) && (node->previous || !block_ends_in(block->predecessors.items[0], IR_CATCH)))
        return "has a misplaced landing pad";
    EACH_INPUT(i, node) {
        const struct node *input = node_input(node, i);
        const struct block *at = is_phi ? block->predecessors.items[i] : block;
        if (is_phi && !node_is_like(input, node))
            return "merges values of different types";
        if (node_is(input, IR_CONSTANT))
            continue;
        if (!input->block || !block_dominates(input->block, at) || (!is_phi && !NOTE_OF(graph, input)))
            return "uses a value that its definition does not dominate";
    }
    return NULL;
}

/* Takes away the blocks that poll, and then each that nothing leads to any more. What is left follows a bare cycle. */
static const struct block *block_after_unpolled_cycle(struct graph *graph)
{
    uint32_t *ways_in = ARENA_ARRAY(&graph->scratch, uint32_t, graph->blocks.count);
    block_list taken = {0};
    EACH_BLOCK(block, &graph->blocks) {
        ways_in[block->order] = block_poll(block) ? 0 : block->predecessors.count;
        if (!ways_in[block->order])
            VECTOR_PUSH(&graph->scratch, &taken, block);
    }
    while (taken.count) {
        const struct block *block = VECTOR_POP(&taken);
        VECTOR_EACH(edge, &block->successors) {
            if (ways_in[edge->to->order] && --ways_in[edge->to->order] == 0)
                VECTOR_PUSH(&graph->scratch, &taken, edge->to);
        }
    }
    EACH_BLOCK(block, &graph->blocks) {
        if (ways_in[block->order])
            return block;
    }
    return NULL;
}

void graph_verify(struct graph *graph, const char *last_pass)
{
    const struct block *unpolled = block_after_unpolled_cycle(graph);
    graph_forget_notes(graph);
    EACH_BLOCK(block, &graph->blocks) {
        const char *problem = block == unpolled ? "is in or after a cycle that never polls" : check_edges(block);
        for (struct node *node = block->first; node && !problem; node = node->next) {
            problem = check_node(graph, block, node);
            SET_NOTE(graph, node, node);
        }
        if (problem) {
            fprintf(stderr, "after %s, block %u of function %u %s\n", last_pass, block->id, graph->function->index,
                    problem);
            abort();
        }
    }
    graph_forget_notes(graph);
}
