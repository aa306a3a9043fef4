/* Loop unrolling. Has a small loop that turns many times do several turns for each poll and each jump back. Every copy
 * keeps its own tests, so nothing needs to be known about the number of turns. */
#include "runtime/jit/optimizer/ir/clone.h"
#include "runtime/jit/optimizer/ir/flow.h"
#include "runtime/jit/optimizer/passes/passes.h"

enum { LARGEST_LOOP = 24 };

#define FEWEST_TURNS 16
#define LEAST_IMPORTANCE 0.1

static bool is_small_and_plain(const struct loop *loop)
{
    uint32_t size = 0;
    EACH_BLOCK(block, &loop->blocks) {
        for (const struct node *node = block_body(block); node; node = node->next) {
            size += !node_is(node, IR_JUMP);
            if (size > LARGEST_LOOP || (node_effects(node) & EFFECT_CALL) || node_is(node, IR_SWITCH))
                return false;
        }
    }
    return true;
}

static bool gains_by_unrolling(const struct graph *graph, const struct loop *loop)
{
    const struct block *header = loop->header, *entrance = loop_entrance(loop);
    return loop->is_innermost && entrance && header->predecessors.count == 2 &&
           block_importance(graph, header) >= LEAST_IMPORTANCE &&
           header->frequency >= FEWEST_TURNS * entrance->frequency && is_small_and_plain(loop);
}

bool pass_unroll_loops(struct graph *graph)
{
    VECTOR(struct turn {
        struct loop *loop;
        struct block *latch;
    })
    chosen = {0};
    VECTOR_EACH(each, &graph->loops) {
        struct loop *loop = *each;
        if (gains_by_unrolling(graph, loop))
            VECTOR_PUSH(&graph->scratch, &chosen,
                        {loop, loop->header->predecessors.items[!loop_entrance(loop)->jump_index]});
    }
    struct cloner cloner = cloner_open(graph);
    VECTOR_EACH(turn, &chosen)
        cloner_copy_turn(&cloner, turn->loop, turn->latch, false);
    cloner_finish(&cloner);
    return chosen.count;
}
