/* From a graph to installed code: liveness, registers, frame slots, and emission. */
#pragma once

#include "runtime/jit/optimizer/ir/graph.h"

struct code *backend_generate(struct graph *graph, uint32_t loop_offset);
