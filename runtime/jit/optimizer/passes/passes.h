/* The passes. Each expects flow_analyze to have run, and says whether it has changed the graph. */
#pragma once

#include "runtime/jit/optimizer/ir/graph.h"

/* Columns: name, function, the word for it in jit.disable and in dumps, and whether it can change edges. */
#define PASSES(X)                                            \
    X(SIMPLIFY, pass_simplify, "simplify", true)             \
    X(THREAD, pass_thread_jumps, "thread", true)             \
    X(DEAD, pass_remove_dead_nodes, "dead", false)           \
    X(PHIS, pass_remove_needless_phis, "phis", false)        \
    X(GUESS, pass_guess_callees, "guess", true)              \
    X(TABULATE, pass_tabulate_calls, "tabulate", true)       \
    X(INLINE, pass_inline_calls, "inline", true)             \
    X(LOADS, pass_forward_loads, "loads", false)             \
    X(MERGE, pass_merge_objects, "merge", false)             \
    X(ESCAPE, pass_delay_allocations, "escape", false)       \
    X(PEEL, pass_peel_loops, "peel", true)                   \
    X(RANGES, pass_merge_range_tests, "ranges", true)        \
    X(CHOOSE, pass_choose_without_branching, "choose", true) \
    X(STEPS, pass_delay_steps, "steps", false)               \
    X(UNROLL, pass_unroll_loops, "unroll", true)             \
    X(SINK, pass_sink_nodes, "sink", false)                  \
    X(ALLOCATE, pass_group_allocations, "allocate", false)   \
    X(SELECT, pass_select_instructions, "select", false)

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
bool inline_is_worthwhile(const struct graph *graph, const struct function *callee, double importance);
/* Whether a direct call has the form of one that pass_tabulate_calls replaces. */
bool tabulate_may_apply(const struct graph *graph, const struct node *call);
