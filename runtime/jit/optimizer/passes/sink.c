/* Code sinking. Moves a value that only rarer code needs down to that code. */
#include "runtime/jit/optimizer/ir/flow.h"
#include "runtime/jit/optimizer/passes/passes.h"

#define MOST_SHARE 0.7

/* A value's note is the last block that dominates all of its uses so far. */
static void note_use(struct graph *graph, struct node *value, struct block *block)
{
    struct block *earlier = NOTE_OF(graph, value);
    if (value->block)
        SET_NOTE(graph, value, earlier ? block_common_dominator(graph, earlier, block) : block);
}

/* The rarest block on the way down the dominator tree, and the last of those that are about as rare. */
static struct block *best_block(struct graph *graph, struct block *home, struct block *latest)
{
    struct block *best = latest;
    for (struct block *block = latest; block != home; block = block->dominator) {
        graph_spend(graph, 1);
        if (block->frequency < MOST_SHARE * best->frequency)
            best = block;
    }
    return best->frequency < MOST_SHARE * home->frequency ? best : home;
}

static bool try_to_sink(struct graph *graph, struct node *node)
{
    if (!node_is_repeatable(node) || node_has(node, MAY_TRAP) || !NOTE_OF(graph, node))
        return false;
    struct block *best = best_block(graph, node->block, NOTE_OF(graph, node));
    if (best == node->block)
        return false;
    struct node *first = block_find_body(graph, best);
    node_remove(node);
    node_insert_before(node_is(first, IR_CAUGHT) ? first->next : first, node);
    return true;
}

bool pass_sink_nodes(struct graph *graph)
{
    bool changed = false;
    EACH_BLOCK(block, &graph->blocks) {
        EACH_PHI(phi, block) {
            EACH_INPUT(i, phi)
                note_use(graph, node_input(phi, i), block->predecessors.items[i]);
        }
    }
    for (uint32_t order = graph->blocks.count; order-- > 0;) {
        EACH_NODE_BACKWARDS(node, graph->blocks.items[order]) {
            if (node_is(node, IR_PHI))
                break;
            changed |= try_to_sink(graph, node);
            EACH_INPUT(i, node)
                note_use(graph, node_input(node, i), node->block);
        }
    }
    return changed;
}
