/* For debugging the optimiser. */
#pragma once

#include "base/buffer.h"
#include "runtime/jit/optimizer/ir/graph.h"

/* These come after flow_analyze. */
void graph_dump(const struct graph *graph, struct buffer *text);
/* For gc.verify: says why, and aborts, if the graph breaks a rule of graph.h. */
void graph_verify(struct graph *graph, const char *last_pass);
const char *node_name(const struct node *node);
