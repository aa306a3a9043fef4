/* Copying blocks. A copy keeps the inputs of its original, so the graph is not in SSA form again until cloner_finish
 * has pointed every use at the definition that reaches it. Until then, make no other use of notes. */
#pragma once

#include "runtime/jit/optimizer/ir/ssa.h"

struct cloner {
    struct ssa ssa;
    bool has_copied;
};

enum { ALL_SUCCESSORS = -1 };

struct cloner cloner_open(struct graph *graph);

/* Copies `block` for `from`, which jumps to it and then jumps to the copy. If it is known which successor the copy
 * goes to, it gets only that one. */
struct block *cloner_copy_block(struct cloner *cloner, struct block *block, struct block *from, int successor);

/* Copies a set of blocks. Each entrance jumps to a different one of them, a head, and then jumps to its copy. The
 * copies lead to each other as the originals do, but their edges to a head, or out of the set, go to the original. */
void cloner_copy_region(struct cloner *cloner, const block_list *region, struct block *const *entrances,
                        uint32_t entrance_count);

/* Copies one turn of a loop, to run between `from` and the loop. Unless it `polls`, the header's poll goes. */
void cloner_copy_turn(struct cloner *cloner, const struct loop *loop, struct block *from, bool polls);

void cloner_finish(struct cloner *cloner);
