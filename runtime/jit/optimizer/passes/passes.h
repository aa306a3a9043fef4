/* The passes. Each expects flow_analyze to have run, and says whether it has changed the graph. */
#pragma once

#include "runtime/jit/optimizer/ir/graph.h"

/* Columns: name, function, the word for it in jit.disable and in dumps, and whether it can change edges. */
#define PASSES(X)                                       \
    X(SIMPLIFY, simplify, "simplify", true)             \
    X(THREAD, thread_jumps, "thread", true)             \
    X(DEAD, remove_dead_nodes, "dead", false)           \
    X(PHIS, remove_needless_phis, "phis", false)        \
    X(GUESS, guess_callees, "guess", true)              \
    X(TABULATE, tabulate_calls, "tabulate", true)       \
    X(INLINE, inline_calls, "inline", true)             \
    X(LOADS, forward_loads, "loads", false)             \
    X(MERGE, merge_objects, "merge", false)             \
    X(ESCAPE, delay_allocations, "escape", false)       \
    X(PEEL, peel_loops, "peel", true)                   \
    X(RANGES, merge_range_tests, "ranges", true)        \
    X(CHOOSE, choose_without_branching, "choose", true) \
    X(STEPS, delay_steps, "steps", false)               \
    X(UNROLL, unroll_loops, "unroll", true)             \
    X(SINK, sink_nodes, "sink", false)                  \
    X(ALLOCATE, group_allocations, "allocate", false)   \
    X(SELECT, select_instructions, "select", false)

enum pass {
#define X(pass, function, name, moves_edges) PASS_##pass,
    PASSES(X)
#undef X
        PASS_COUNT
};

#define X(pass, function, name, moves_edges) bool function(struct graph *graph);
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
bool is_worth_inlining(const struct graph *graph, const struct function *callee, double importance);
/* Whether a direct call has the form of one that tabulate_calls replaces. */
bool may_be_tabulated(const struct graph *graph, const struct node *call);
