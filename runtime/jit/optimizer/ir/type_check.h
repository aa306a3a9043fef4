/* The type checker of the graph. It runs on every compilation, between the last pass and the back end. */
#pragma once

#include "runtime/jit/optimizer/ir/graph.h"

/* Fails the graph's arena with FAULT_INTERNAL unless each node has the inputs that its operation takes. */
void graph_check_types(struct graph *graph);
