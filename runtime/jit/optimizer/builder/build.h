/* From instructions to a graph. */
#pragma once

#include "runtime/jit/optimizer/ir/graph.h"

/* Builds the graph's function, to be entered at its start or, if `loop_offset` is not 0, at that loop. */
void build_function(struct graph *graph, uint32_t loop_offset);

/* Replaces a direct call with the body of its callee, and adds the calls in that body to `calls`, which lives in the
 * scratch arena. The frequencies of the new blocks are rough until flow_analyze. */
void build_inlined(struct graph *graph, struct node *call, node_list *calls);
