/* The shape of control flow: order, dominators, loops and frequencies. Cycles with several entries are allowed, but
 * are not loops. */
#pragma once

#include "runtime/jit/optimizer/ir/graph.h"

/* Drops unreachable blocks, and phis and blocks that do nothing. Then fills in all that graph.h says it does. */
void flow_analyze(struct graph *graph);

/* The parts of it. */
void flow_order(struct graph *graph);
void flow_tidy(struct graph *graph);
void flow_estimate_frequencies(struct graph *graph);

static inline bool block_dominates(const struct block *a, const struct block *b)
{
    return a->tree_start <= b->tree_start && b->tree_start < a->tree_end;
}

static inline bool block_is_header(const struct block *block)
{
    return block->loop && block->loop->header == block;
}

/* True of the headers of loops, and of some block in every other cycle. */
bool block_is_entered_backwards(const struct block *block);
/* Both do nothing but jump to one place, with the same values. */
bool blocks_lead_to_the_same(const struct block *a, const struct block *b);
bool loop_contains(const struct loop *loop, const struct block *block);
/* The one block that jumps into the loop from outside, or NULL if there are several. */
struct block *loop_entrance(const struct loop *loop);
/* Gives that jump a block of its own, which stays the only way in while the exits of other loops are copied. */
struct block *loop_split_entrance(struct graph *graph, const struct loop *loop);
/* Whether every turn that goes round runs the block. */
bool loop_always_runs(const struct loop *loop, const struct block *block);
/* Whether an outer cycle may have no poll but this loop's, as in code built from gotos. */
bool loop_polls_for_others(const struct graph *graph, const struct loop *loop);
struct block *block_common_dominator(struct graph *graph, struct block *a, struct block *b);
