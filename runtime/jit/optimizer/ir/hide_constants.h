/* For jit.hide_constants. Tidying the graph can turn a phi into a constant after the last folding, so no late pass, nor
 * the back end, may count on constants having been folded. To test that, the builder hides most of the source's numbers
 * behind IR_HIDDEN nodes, of which nothing is known, and the pipeline reveals them late. */
#pragma once

#include "runtime/jit/optimizer/ir/graph.h"

enum reveal_time { REVEAL_AT_ONCE, REVEAL_BEFORE_LATE_PASSES, REVEAL_BEFORE_BACK_END, REVEAL_TIME_COUNT };

/* Returns the constant, or a node at the end of `block` that stands for it. The choice depends on the position. */
struct node *hide_constant(struct graph *graph, struct block *block, struct node *constant, struct position position);
/* For a value that came straight from a constant in the source. */
const struct node *constant_behind(const struct node *value);
void reveal_constants(struct graph *graph, enum reveal_time now);
