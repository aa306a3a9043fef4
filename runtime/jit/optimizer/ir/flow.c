#include "runtime/jit/optimizer/ir/flow.h"

/* Order. The likeliest successor is searched last, which puts it straight after its block. */

struct visit {
    struct block *block;
    uint32_t next, likeliest;
};

static struct visit begin_visit(struct graph *graph, struct block *block)
{
    struct visit visit = {block, 0, 0};
    SET_NOTE(graph, block, block);
    for (uint32_t i = 1; i < block->successors.count; i++) {
        if (block->successors.items[i].probability > block->successors.items[visit.likeliest].probability)
            visit.likeliest = i;
    }
    return visit;
}

static void detach_unreachable_predecessors(struct graph *graph, struct block *block)
{
    for (uint32_t i = block->predecessors.count; i-- > 0;) {
        if (!NOTE_OF(graph, block->predecessors.items[i]))
            block_reopen(block->predecessors.items[i]);
    }
}

void flow_order(struct graph *graph)
{
    VECTOR(struct visit) stack = {0};
    block_list *blocks = &graph->blocks;
    graph_forget_notes(graph);
    blocks->count = 0;
    VECTOR_PUSH(&graph->scratch, &stack, begin_visit(graph, graph->entry));
    while (stack.count) {
        struct visit *visit = &VECTOR_LAST(&stack);
        uint32_t count = visit->block->successors.count;
        if (visit->next == count) {
            VECTOR_PUSH(graph->arena, blocks, VECTOR_POP(&stack).block);
            continue;
        }
        struct block *next = block_successor(visit->block, (visit->likeliest + count - 1 - visit->next++) % count);
        if (!NOTE_OF(graph, next))
            VECTOR_PUSH(&graph->scratch, &stack, begin_visit(graph, next));
    }
    graph_spend(graph, blocks->count);
    for (uint32_t i = 0, j = blocks->count - 1; i < j; i++, j--) {
        struct block *swapped = blocks->items[i];
        blocks->items[i] = blocks->items[j];
        blocks->items[j] = swapped;
    }
    for (uint32_t i = 0; i < blocks->count; i++) {
        blocks->items[i]->order = i;
        detach_unreachable_predecessors(graph, blocks->items[i]);
    }
}

/* Dominators, by iterating to a fixed point. */

struct block *block_common_dominator(struct graph *graph, struct block *a, struct block *b)
{
    while (a != b) {
        graph_spend(graph, 1);
        if (a->order > b->order)
            a = a->dominator;
        else
            b = b->dominator;
    }
    return a;
}

static bool update_dominator(struct graph *graph, struct block *block)
{
    struct block *found = NULL;
    graph_spend(graph, block->predecessors.count);
    /* Later ones tend to lie deeper, so this way each step up the tree is taken once. */
    for (uint32_t i = block->predecessors.count; i-- > 0;) {
        struct block *predecessor = block->predecessors.items[i];
        if (predecessor->dominator || predecessor == graph->entry)
            found = found ? block_common_dominator(graph, found, predecessor) : predecessor;
    }
    bool changed = found != block->dominator;
    block->dominator = found;
    return changed;
}

/* One sweep is enough unless some cycle has several entries. */
static void find_dominators(struct graph *graph)
{
    EACH_BLOCK(block, &graph->blocks)
        block->dominator = NULL;
    EACH_BLOCK(block, &graph->blocks)
        update_dominator(graph, block);
    graph->has_tangles = false;
    EACH_BLOCK(block, &graph->blocks) {
        VECTOR_EACH(edge, &block->successors)
            graph->has_tangles |=
                edge->to->order <= block->order && block_common_dominator(graph, edge->to, block) != edge->to;
    }
    for (bool changed = graph->has_tangles; changed;) {
        changed = false;
        EACH_BLOCK(block, &graph->blocks)
            changed |= update_dominator(graph, block);
    }
}

static void number_tree(struct graph *graph)
{
    uint32_t count = graph->blocks.count;
    uint32_t *sizes = ARENA_ARRAY(&graph->scratch, uint32_t, count);
    for (uint32_t i = count; i-- > 1;)
        sizes[graph->blocks.items[i]->dominator->order] += ++sizes[i];
    sizes[0]++;
    VECTOR_RESERVE(graph->arena, &graph->tree_order, count);
    graph->tree_order.count = count;
    /* `tree_end` grows to its final value as each child takes its share. */
    EACH_BLOCK(block, &graph->blocks) {
        block->tree_start = block->dominator ? block->dominator->tree_end : 0;
        block->tree_end = block->tree_start + 1;
        if (block->dominator)
            block->dominator->tree_end += sizes[block->order];
        graph->tree_order.items[block->tree_start] = block;
    }
}

/* Loops, innermost first. */

bool loop_contains(const struct loop *loop, const struct block *block)
{
    const struct loop *around = block->loop;
    while (around && around->header->order > loop->header->order)
        around = around->parent;
    return around == loop;
}

struct block *loop_entrance(const struct loop *loop)
{
    struct block *entrance = NULL;
    EACH_BLOCK(predecessor, &loop->header->predecessors) {
        if (block_dominates(loop->header, predecessor))
            continue;
        if (entrance)
            return NULL;
        entrance = predecessor;
    }
    return entrance;
}

struct block *loop_split_entrance(struct graph *graph, const struct loop *loop)
{
    struct block *outside = loop_entrance(loop), *entrance = block_split_before(graph, outside->last);
    block_end_in_jump(graph, outside, entrance);
    return entrance;
}

bool loop_always_runs(const struct loop *loop, const struct block *block)
{
    EACH_BLOCK(predecessor, &loop->header->predecessors) {
        if (block_dominates(loop->header, predecessor) && !block_dominates(block, predecessor))
            return false;
    }
    return true;
}

bool loop_polls_for_others(const struct graph *graph, const struct loop *loop)
{
    return graph->has_tangles || (loop->parent && !block_poll(loop->parent->header));
}

/* Adds a block to the loop, or the whole inner loop that it is in. Gives the block to search on from, if any. */
static struct block *claim(struct graph *graph, struct loop *loop, struct block *block)
{
    struct loop *outermost = block->loop;
    if (!outermost) {
        block->loop = loop;
        return block;
    }
    for (; outermost->parent; outermost = outermost->parent)
        graph_spend(graph, 1);
    if (outermost == loop)
        return NULL;
    outermost->parent = loop;
    loop->is_innermost = false;
    return outermost->header;
}

static void find_loop(struct graph *graph, struct block *header, block_list *pending)
{
    EACH_BLOCK(predecessor, &header->predecessors) {
        if (block_dominates(header, predecessor))
            VECTOR_PUSH(&graph->scratch, pending, predecessor);
    }
    if (!pending->count)
        return;
    struct loop *loop = header->loop = ARENA_NEW(graph->arena, struct loop);
    *loop = (struct loop){.header = header, .is_innermost = true};
    while (pending->count) {
        struct block *claimed = claim(graph, loop, VECTOR_POP(pending));
        for (uint32_t i = 0; claimed && i < claimed->predecessors.count; i++)
            VECTOR_PUSH(&graph->scratch, pending, claimed->predecessors.items[i]);
    }
}

static void find_loops(struct graph *graph)
{
    block_list pending = {0};
    EACH_BLOCK(block, &graph->blocks)
        block->loop = NULL;
    for (uint32_t i = graph->blocks.count; i-- > 0;)
        find_loop(graph, graph->blocks.items[i], &pending);
    graph->loops.count = 0;
    EACH_BLOCK(block, &graph->blocks) {
        if (block_is_header(block))
            VECTOR_PUSH(graph->arena, &graph->loops, block->loop);
        for (struct loop *loop = block->loop; loop; loop = loop->parent) {
            graph_spend(graph, 2);
            VECTOR_PUSH(graph->arena, &loop->blocks, block);
        }
    }
}

/* Tidying empties blocks, and leaves the others in a valid order. */
static void drop_emptied_blocks(struct graph *graph)
{
    uint32_t count = 0;
    EACH_BLOCK(block, &graph->blocks) {
        block->order = count;
        graph->blocks.items[count] = block;
        count += block->last != NULL;
    }
    graph->blocks.count = count;
}

/* Copying the code in front of a loop leaves it with several entrances. This gives it a preheader again. */
static bool gather_entrances(struct graph *graph)
{
    block_list forward = {0};
    bool changed = false;
    EACH_BLOCK(block, &graph->blocks) {
        if (block->predecessors.count < 3)
            continue;
        forward.count = 0;
        EACH_BLOCK(from, &block->predecessors) {
            if (from->order < block->order)
                VECTOR_PUSH(&graph->scratch, &forward, from);
        }
        if (forward.count > 1 && forward.count < block->predecessors.count) {
            block_gather_predecessors(graph, block, &forward);
            changed = true;
        }
    }
    return changed;
}

void flow_analyze(struct graph *graph)
{
    flow_order(graph);
    if (gather_entrances(graph))
        flow_order(graph);
    flow_tidy(graph);
    drop_emptied_blocks(graph);
    find_dominators(graph);
    number_tree(graph);
    find_loops(graph);
    flow_estimate_frequencies(graph);
    graph_forget_notes(graph);
}
