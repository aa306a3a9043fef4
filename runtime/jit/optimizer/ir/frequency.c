/* Turns the probabilities of edges into frequencies of blocks. A loop multiplies what enters it by 1 / (1 - p), where
 * p is the chance of getting round it once. */
#include "runtime/jit/optimizer/ir/flow.h"

enum { TANGLE_ROUNDS = 4 };

#define MOST_TURNS 1e5
#define DOOMED_WEIGHT 0.001
#define UNLIKELY_FAILURE 0.0025
#define FAILURE_PROBABILITY 1e-8
#define EXIT_WEIGHT 0.2

/* Notes the blocks from which every way leads to a trap or a throw. */
static void note_doomed_blocks(struct graph *graph)
{
    graph_forget_notes(graph);
    for (uint32_t i = graph->blocks.count; i-- > 0;) {
        struct block *block = graph->blocks.items[i];
        bool doomed = block->successors.count || block_ends_in(block, IR_TRAP) || block_ends_in(block, IR_THROW);
        VECTOR_EACH(edge, &block->successors)
            doomed = doomed && NOTE_OF(graph, edge->to);
        SET_NOTE(graph, block, doomed ? block : NULL);
    }
}

static void guess_probabilities(const struct graph *graph, struct block *block)
{
    double total = 0;
    VECTOR_EACH(edge, &block->successors) {
        bool leaves_loop = block->loop && !loop_contains(block->loop, edge->to);
        edge->probability = NOTE_OF(graph, edge->to) ? DOOMED_WEIGHT : leaves_loop ? EXIT_WEIGHT : 1;
        total += edge->probability;
    }
    VECTOR_EACH(edge, &block->successors)
        edge->probability /= total;
}

/* Many small chances of failing would add up, over a loop's turns, to a loop that seldom ends well. */
static void discount_failures(const struct graph *graph, struct block *block)
{
    double total = 0;
    VECTOR_EACH(edge, &block->successors) {
        if (edge->probability < UNLIKELY_FAILURE && (NOTE_OF(graph, edge->to) || block_ends_in(block, IR_CATCH)))
            edge->probability = FAILURE_PROBABILITY;
        total += edge->probability;
    }
    VECTOR_EACH(edge, &block->successors)
        edge->probability /= total;
}

/* `turns` is by block order, and 0 until the loop's own figure is known. */
static void propagate(const block_list *blocks, const double *turns, const double *tangled)
{
    EACH_BLOCK(block, blocks)
        block->frequency = tangled ? tangled[block->order] : 0;
    blocks->items[0]->frequency = 1;
    EACH_BLOCK(block, blocks) {
        if (turns[block->order])
            block->frequency *= turns[block->order];
        VECTOR_EACH(edge, &block->successors) {
            if (edge->to->order > block->order)
                edge->to->frequency += block->frequency * edge->probability;
        }
    }
}

static double turns_of(const struct loop *loop)
{
    double again = 0;
    EACH_BLOCK(predecessor, &loop->header->predecessors) {
        if (block_dominates(loop->header, predecessor))
            again += predecessor->frequency;
    }
    return 1 / MAX(1 - again, 1 / MOST_TURNS);
}

/* A cycle that is not a loop has no formula, so flow is sent round it a few times. */
static void circulate(struct graph *graph, const double *turns)
{
    double *tangled = ARENA_ARRAY(&graph->scratch, double, graph->blocks.count);
    for (unsigned round = 0; round < TANGLE_ROUNDS; round++) {
        memset(tangled, 0, graph->blocks.count * sizeof *tangled);
        EACH_BLOCK(block, &graph->blocks) {
            const struct block *to = block_ends_in(block, IR_JUMP) ? block_successor(block, 0) : NULL;
            if (to && to->order <= block->order && !block_dominates(to, block))
                tangled[to->order] += block->frequency;
        }
        propagate(&graph->blocks, turns, tangled);
    }
}

void flow_estimate_frequencies(struct graph *graph)
{
    note_doomed_blocks(graph);
    EACH_BLOCK(block, &graph->blocks) {
        if (node_has(block->last, IS_UNPROFILED))
            guess_probabilities(graph, block);
        if (block->successors.count > 1 && !NOTE_OF(graph, block))
            discount_failures(graph, block);
    }
    double *turns = ARENA_ARRAY(&graph->scratch, double, graph->blocks.count);
    for (uint32_t i = graph->loops.count; i-- > 0;) {
        const struct loop *loop = graph->loops.items[i];
        propagate(&loop->blocks, turns, NULL);
        turns[loop->header->order] = turns_of(loop);
    }
    propagate(&graph->blocks, turns, NULL);
    if (graph->has_tangles)
        circulate(graph, turns);
    graph->top_frequency = 1;
    EACH_BLOCK(block, &graph->blocks) {
        /* Deep nests would overflow, or vanish. */
        block->frequency = block->frequency < 1e30 ? MAX(block->frequency, 1e-30) : 1e30;
        graph->top_frequency = MAX(graph->top_frequency, block->frequency);
    }
}
