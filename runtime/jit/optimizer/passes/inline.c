/* Inlining, one level of calls at a time, so that the other passes can settle what they may before the next. The more
 * a call matters the larger its callee may be. Tiny callees, which cost no more than the call, are taken at once. */
#include "runtime/jit/optimizer/builder/build.h"
#include "runtime/jit/optimizer/passes/passes.h"
#include "runtime/jit/profile.h"

#include <stdlib.h>

/* Callees are measured in bytes of source, and graphs in nodes. */
enum {
    TINY_CALLEE = 40,
    SMALL_CALLEE = 120,
    NUMERIC_CALLEE = 400,
    MEDIUM_CALLEE = 500,
    LARGE_CALLEE = 1500,
    LARGE_OPTIMIZED_CODE = 12000,
    ROOM = 1500,
    ROOM_FOR_SMALL = 3500,
    ROOM_FOR_TINY = 8000,
    ROOM_FOR_COLD = 1000,
    DEEPEST = 24,
};

#define LOOP_IMPORTANCE 8.0
#define HOT_IMPORTANCE 0.25
#define WARM_IMPORTANCE 0.04

struct candidate {
    struct node *call;
    double score;
};

static uint32_t source_size(const struct graph *graph, uint32_t function)
{
    const struct wasm_function *source = &graph->module->wasm->functions[function];
    return source->end_offset - source->code_offset;
}

static bool passes_references(const struct graph *graph, uint32_t function)
{
    const struct wasm_signature *signature = wasm_function_signature(graph->module->wasm, function);
    for (uint32_t i = 0; i < signature->parameter_count; i++) {
        if (wasm_is_ref(signature->parameters[i]))
            return true;
    }
    return signature->result_count && wasm_is_ref(signature->results[0]);
}

bool inline_is_worthwhile(const struct graph *graph, const struct function *callee, double importance)
{
    uint32_t size = source_size(graph, callee->index);
    if (callee->index < graph->module->wasm->imported_functions || importance < COLD_IMPORTANCE)
        return false;
    if (size <= SMALL_CALLEE)
        return true;
    const struct code *code = atomic_load_explicit(&callee->code, memory_order_acquire);
    if (!profile_entries(function_profile(callee)) ||
        (code && code->kind == CODE_OPTIMIZED && code->instructions_size > LARGE_OPTIMIZED_CODE))
        return false;
    /* With no object to learn about or do away with, all that is saved is the call. */
    if (!passes_references(graph, callee->index))
        return size <= (importance >= LOOP_IMPORTANCE  ? LARGE_CALLEE
                        : importance >= HOT_IMPORTANCE ? NUMERIC_CALLEE
                                                       : 0);
    return size <= (importance >= HOT_IMPORTANCE ? LARGE_CALLEE : importance >= WARM_IMPORTANCE ? MEDIUM_CALLEE : 0);
}

/* A function may stand within itself once. */
static bool nests_too_deeply(const struct graph *graph, const struct node *call, const struct function *callee)
{
    unsigned repeats = 0, depth = 0;
    for (struct position at = call->position;; at = graph->emitter->inlinings.items[at.inlining].call) {
        repeats += graph_function_at(graph, at) == callee;
        if (repeats > (source_size(graph, callee->index) <= MEDIUM_CALLEE) || ++depth > DEEPEST)
            return true;
        if (!at.inlining)
            return false;
    }
}

static bool is_candidate(const struct graph *graph, const struct node *call)
{
    if (!node_is(call, IR_CALL) || node_has(call, NEVER_RETURNS))
        return false;
    const struct function *callee = &graph->module->functions[call->operation.callee];
    return inline_is_worthwhile(graph, callee, block_importance(graph, call->block)) &&
           !nests_too_deeply(graph, call, callee);
}

/* One with calls of its own may be better off as a table, so it waits for the next round. */
static bool is_tiny(const struct graph *graph, const struct node *call)
{
    const struct wasm_function *source = &graph->module->wasm->functions[call->operation.callee];
    return source_size(graph, call->operation.callee) <= TINY_CALLEE && !source->has_loops &&
           (!source->has_calls || !tabulate_may_apply(graph, call));
}

/* A large callee brings calls of its own, which must still find room. */
static uint32_t room_for(const struct graph *graph, const struct node *call)
{
    if (is_tiny(graph, call))
        return ROOM_FOR_TINY;
    uint32_t small = block_importance(graph, call->block) >= HOT_IMPORTANCE ? MEDIUM_CALLEE : SMALL_CALLEE;
    return source_size(graph, call->operation.callee) <= small ? ROOM_FOR_SMALL : ROOM;
}

static int by_falling_score(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    if (first->score != second->score)
        return first->score > second->score ? -1 : 1;
    return first->call->id < second->call->id ? -1 : 1;
}

static void inline_with_tiny_callees(struct graph *graph, struct node *call, uint32_t last_node)
{
    node_list calls = {0};
    build_inlined(graph, call, &calls);
    while (calls.count && graph->node_count < last_node) {
        call = VECTOR_POP(&calls);
        if (is_candidate(graph, call) && is_tiny(graph, call))
            build_inlined(graph, call, &calls);
    }
}

static uint32_t size_of_warm_code(const struct graph *graph)
{
    uint32_t size = 0;
    EACH_BLOCK(block, &graph->blocks) {
        if (block_importance(graph, block) < COLD_IMPORTANCE / 4)
            continue;
        EACH_NODE(node, block)
            size += !node_is(node, IR_JUMP);
    }
    return size;
}

bool pass_inline_calls(struct graph *graph)
{
    VECTOR(struct candidate) candidates = {0};
    EACH_BLOCK(block, &graph->blocks) {
        EACH_NODE(node, block) {
            if (is_candidate(graph, node))
                VECTOR_PUSH(&graph->scratch, &candidates,
                            {node, block->frequency / source_size(graph, node->operation.callee)});
        }
    }
    if (!candidates.count)
        return false;
    qsort(candidates.items, candidates.count, sizeof *candidates.items, by_falling_score);

    /* About half of the nodes that the builder makes are soon gone, and half of the rest are cold. */
    uint32_t first_node = graph->node_count, warm_size = size_of_warm_code(graph);
    bool changed = false;
    VECTOR_EACH(candidate, &candidates) {
        uint32_t made = graph->node_count - first_node, room = room_for(graph, candidate->call);
        if (warm_size + made / 4 >= graph->own_size + room ||
            graph->size + made / 2 >= graph->own_size + MIN(room + ROOM_FOR_COLD, ROOM_FOR_TINY))
            continue;
        inline_with_tiny_callees(graph, candidate->call, first_node + 2 * ROOM_FOR_TINY);
        changed = true;
    }
    return changed;
}
