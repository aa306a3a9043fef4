/* Finds the paths through a graph whose use would show that its profile has gone stale. See jit/uncommon_path.h. */
#include "runtime/jit/optimizer/backend/emit.h"
#include "runtime/jit/uncommon_path.h"

#define UNCOMMON_PROBABILITY 2e-4

enum { MOST_BLOCKS_TO_AN_END = 4 };

/* Code that only fails, or hands over to baseline code, would not be built any better. */
static bool ends_soon(const struct block *block)
{
    for (unsigned i = 0; i < MOST_BLOCKS_TO_AN_END && block_ends_in(block, IR_JUMP); i++)
        block = block_successor(block, 0);
    return block_ends_in(block, IR_TRAP) || block_ends_in(block, IR_THROW) || block_ends_in(block, IR_TO_BASELINE);
}

/* For a block with one predecessor, which is not a jump. */
static double probability_of(const struct block *block, const struct block *from)
{
    return from->frequency > 0 ? block->frequency / from->frequency : 1;
}

bool block_is_uncommon(const struct graph *graph, const struct block *block)
{
    if (block->predecessors.count != 1 || !uncommon_paths_are_counted(graph->emitter))
        return false;
    const struct block *from = block->predecessors.items[0];
    if (block_ends_in(from, IR_JUMP) || block_ends_in(from, IR_CATCH) || node_has(from->last, IS_UNPROFILED))
        return false;
    return probability_of(block, from) <= UNCOMMON_PROBABILITY && !ends_soon(block);
}
