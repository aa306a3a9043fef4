/* The optimiser's passes. They are listed here because the daemon, which has no compiler, checks jit.disable. */
#pragma once

/* Columns: name, function, the word for it in jit.disable and in dumps, and whether it can change edges. */
#define PASSES(X)                                           \
    X(SIMPLIFY, pass_simplify, "simplify", true)            \
    X(THREAD, pass_thread_jumps, "thread", true)            \
    X(DEAD, pass_eliminate_dead_code, "dead", false)        \
    X(PHIS, pass_eliminate_phis, "phis", false)             \
    X(DEVIRTUALIZE, pass_devirtualize_calls, "guess", true) \
    X(TABULATE, pass_tabulate_calls, "tabulate", true)      \
    X(INLINE, pass_inline_calls, "inline", true)            \
    X(LOADS, pass_eliminate_loads, "loads", false)          \
    X(MERGE, pass_merge_objects, "merge", false)            \
    X(SPLIT, pass_split_paths, "split", true)               \
    X(ESCAPE, pass_scalar_replace, "escape", false)         \
    X(FLATTEN, pass_flatten_loops, "flatten", true)         \
    X(ISOLATE, pass_isolate_hot_paths, "isolate", true)     \
    X(PEEL, pass_peel_loops, "peel", true)                  \
    X(RANGES, pass_merge_range_tests, "ranges", true)       \
    X(IF_CONVERT, pass_if_convert, "choose", true)          \
    X(STEPS, pass_sink_increments, "steps", false)          \
    X(UNROLL, pass_unroll_loops, "unroll", true)            \
    X(SINK, pass_sink_nodes, "sink", false)                 \
    X(ALLOCATE, pass_fold_allocations, "allocate", false)   \
    X(SELECT, pass_select_instructions, "select", false)
