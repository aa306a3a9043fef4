/* Loop peeling, which also does the work of loop-invariant code motion. Copies the first turn of a hot loop out in
 * front of it. Whatever the loop loads, checks or computes that does not change is then done before it, where later
 * passes find it, and nothing is run that might not have been. */
#include "runtime/jit/optimizer/ir/clone.h"
#include "runtime/jit/optimizer/ir/flow.h"
#include "runtime/jit/optimizer/passes/passes.h"

#define FEWEST_TURNS 2.5
#define LEAST_IMPORTANCE 0.2

static bool is_invariant(const struct loop *loop, const struct node *node)
{
    if (node->operation.code > DO_LOAD && !node_is(node, IR_BRANCH) && !node_is(node, IR_BRANCH_TYPE))
        return false;
    if (node_is(node, DO_LOAD) && node->operation.alias == ALIAS_MEMORY)
        return false;
    EACH_INPUT(i, node) {
        const struct block *home = node_input(node, i)->block;
        if (home && loop_contains(loop, home))
            return false;
    }
    return true;
}

static bool gains_by_peeling(struct graph *graph, const struct loop *loop)
{
    uint32_t size = 0;
    bool has_invariant = false;
    EACH_BLOCK(block, &loop->blocks) {
        bool counts = loop_always_runs(loop, block);
        EACH_NODE(node, block) {
            has_invariant |= counts && is_invariant(loop, node);
            if (!node_is(node, IR_JUMP) && ++size > LARGEST_PEELED_LOOP)
                return false;
        }
        graph_spend(graph, loop->header->predecessors.count);
    }
    return has_invariant;
}

bool loop_is_worth_peeling(const struct graph *graph, const struct loop *loop)
{
    const struct block *entrance = loop_entrance(loop);
    return entrance && block_importance(graph, loop->header) >= LEAST_IMPORTANCE &&
           loop->header->frequency >= FEWEST_TURNS * entrance->frequency;
}

bool pass_peel_loops(struct graph *graph)
{
    VECTOR(struct loop *) chosen = {0};
    /* A header is noted once a hot loop has been found within its own. */
    for (uint32_t i = graph->loops.count; i-- > 0;) {
        struct loop *loop = graph->loops.items[i];
        bool holds_hot_loop = NOTE_OF(graph, loop->header);
        if (!holds_hot_loop && !loop_is_worth_peeling(graph, loop))
            continue;
        if (loop->parent)
            SET_NOTE(graph, loop->parent->header, loop);
        if (!holds_hot_loop && gains_by_peeling(graph, loop))
            VECTOR_PUSH(&graph->scratch, &chosen, loop);
    }
    struct block **entrances = ARENA_ARRAY(&graph->scratch, struct block *, chosen.count);
    for (uint32_t i = 0; i < chosen.count; i++)
        entrances[i] = loop_split_entrance(graph, chosen.items[i]);
    struct cloner cloner = cloner_open(graph);
    for (uint32_t i = 0; i < chosen.count; i++)
        cloner_copy_turn(&cloner, chosen.items[i], entrances[i], loop_polls_for_others(graph, chosen.items[i]));
    cloner_finish(&cloner);
    return chosen.count;
}
