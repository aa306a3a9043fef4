/* Removes the phis and blocks that other passes leave behind with nothing to do. */
#include "runtime/jit/optimizer/ir/flow.h"

/* A chain of merges would otherwise hand ever more edges down its whole length. */
enum { MOST_BYPASSING_EDGES = 64 };

static bool remove_if_trivial(struct graph *graph, struct node *phi)
{
    struct node *only = NULL;
    graph_spend(graph, 1);
    EACH_INPUT(i, phi) {
        struct node *input = node_input(phi, i);
        if (input == phi || input == only)
            continue;
        if (only)
            return false;
        only = input;
    }
    node_replace(phi, only);
    return true;
}

static void remove_trivial_phis(struct graph *graph)
{
    for (bool changed = true; changed;) {
        changed = false;
        EACH_BLOCK(block, &graph->blocks) {
            EACH_PHI(phi, block)
                changed |= remove_if_trivial(graph, phi);
        }
    }
}

static void absorb_successors(struct block *block)
{
    while (block_ends_in(block, IR_JUMP) && !block_is_merge(block_successor(block, 0))) {
        struct block *next = block_successor(block, 0);
        block_reopen(block);
        block_move_tail(next->first, block);
    }
}

bool block_is_entered_backwards(const struct block *block)
{
    EACH_BLOCK(predecessor, &block->predecessors) {
        if (predecessor->order >= block->order)
            return true;
    }
    return false;
}

/* A block with only phis that jumps forward to a merge dominates nothing, so the merge can take its edges. */
static void bypass_if_empty(struct graph *graph, struct block *block)
{
    if (!block_is_merge(block) || block->predecessors.count > MOST_BYPASSING_EDGES ||
        !node_is(block_body(block), IR_JUMP))
        return;
    struct block *target = block_successor(block, 0);
    graph_spend(graph, target->predecessors.count / 8);
    if (!block_is_merge(target) || block_is_entered_backwards(target) || block_is_entered_backwards(block))
        return;
    EACH_BLOCK(from, &block->predecessors) {
        EACH_PHI(phi, target) {
            struct node *value = phi_input_from(phi, block);
            bool is_local = value->block == block;
            VECTOR_PUSH(graph->arena, &phi->inputs, is_local ? phi_input_from(value, from) : value);
            graph_spend(graph, 1);
        }
        from->successors.count = 0;
        block_link(graph, from, target, 1);
    }
    block->predecessors.count = 0;
    block_reopen(block);
    block->first = block->last = NULL;
}

bool blocks_lead_to_the_same(const struct block *a, const struct block *b)
{
    if (!node_is(a->first, IR_JUMP) || !node_is(b->first, IR_JUMP) || block_successor(a, 0) != block_successor(b, 0))
        return false;
    EACH_PHI(phi, block_successor(a, 0)) {
        if (phi_input_from(phi, a) != phi_input_from(phi, b))
            return false;
    }
    return true;
}

static bool is_idle_branch(const struct block *block)
{
    return (block_ends_in(block, IR_BRANCH) || block_ends_in(block, IR_BRANCH_TYPE)) &&
           blocks_lead_to_the_same(block_successor(block, 0), block_successor(block, 1));
}

static void remove_idle_branches(struct graph *graph)
{
    EACH_BLOCK(block, &graph->blocks) {
        if (block->last && is_idle_branch(block)) {
            block_reopen(block_successor(block, 1));
            block_keep_successor(graph, block, 0);
        }
    }
}

void flow_tidy(struct graph *graph)
{
    remove_trivial_phis(graph);
    remove_idle_branches(graph);
    EACH_BLOCK(block, &graph->blocks) {
        EACH_PHI(phi, block)
            remove_if_trivial(graph, phi);
    }
    EACH_BLOCK(block, &graph->blocks) {
        if (block->last)
            absorb_successors(block);
    }
    EACH_BLOCK(block, &graph->blocks) {
        if (block->last)
            bypass_if_empty(graph, block);
    }
}
