/* The passes. Each expects flow_analyze to have run, and says whether it has changed the graph. */
#pragma once

#include "config/passes.h"
#include "runtime/jit/optimizer/ir/graph.h"

enum pass {
#define X(pass, function, name, changes_edges) PASS_##pass,
    PASSES(X)
#undef X
        PASS_COUNT
};

#define X(pass, function, name, changes_edges) bool function(struct graph *graph);
PASSES(X)
#undef X

/* The least for code that runs on every call, however hot a loop beside it seems so far. */
#define ENTRY_IMPORTANCE 0.035

/* How much a block matters: about 1 or more for the code that made the function hot. */
static inline double block_importance(const struct graph *graph, const struct block *block)
{
    return MAX(block->frequency / graph->hot_frequency, MIN(block->frequency, 1) * ENTRY_IMPORTANCE);
}

/* Below this importance, code is not worth making larger. */
#define COLD_IMPORTANCE 0.004

/* Whether the inliner would take this callee at a call of such importance, if there is room. */
bool inline_is_worthwhile(const struct graph *graph, const struct function *callee, double importance);
/* Whether a direct call has the form of one that pass_tabulate_calls replaces. */
bool tabulate_may_apply(const struct graph *graph, const struct node *call);

/* In nodes. */
enum { LARGEST_PEELED_LOOP = 400 };

/* Whether a loop matters, and turns often enough. */
bool loop_is_worth_peeling(const struct graph *graph, const struct loop *loop);
