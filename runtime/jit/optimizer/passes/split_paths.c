/* Path splitting. A new object that meets other values at a phi has to be made, and its type is forgotten. So the way
 * that brings it gets its own copy of all the code in which the phi is live, and escape analysis can do away with it.
 * That may be the few nodes that unbox a result, or the whole loop that uses an iterator. */
#include "runtime/jit/optimizer/ir/clone.h"
#include "runtime/jit/optimizer/ir/flow.h"
#include "runtime/jit/optimizer/ir/fold.h"
#include "runtime/jit/optimizer/passes/passes.h"

/* In nodes. */
enum { SMALL_REGION = 40, LARGE_REGION = 600, LONGEST_TAIL = 8, ROOM_IN_A_PASS = 2000, ROOM = 6000 };

#define MOST_LEAK 0.4
#define LARGE_REGION_IMPORTANCE 0.1

/* The note of a new object, or of a phi. */
struct use_summary {
    node_list uses; /* A phi uses a value at the jump that brings it. */
    double leaks;   /* How often something needs the object whole. */
};

struct split {
    block_list region; /* The merge comes first. */
    node_list jumps;   /* Those that get a copy. */
};

struct splitter {
    struct graph *graph;
    VECTOR(struct split) splits;
    struct map owners; /* By block id: the split whose region it is in. */
    int32_t room;
};

static bool is_tracked(const struct node *value)
{
    return node_is_allocation(value) || (node_is(value, IR_PHI) && node_is_reference(value));
}

static struct use_summary *summary_of(struct graph *graph, struct node *value)
{
    if (!NOTE_OF(graph, value))
        SET_NOTE(graph, value, ARENA_NEW(&graph->scratch, struct use_summary));
    return value->note;
}

/* The share of a value's objects that something needs whole. */
static double leak_of(struct graph *graph, struct node *value)
{
    return MIN(summary_of(graph, value)->leaks / value->block->frequency, 1);
}

static void note_use(struct graph *graph, struct node *value, struct node *at, double leak)
{
    if (!is_tracked(value))
        return;
    struct use_summary *summary = summary_of(graph, value);
    VECTOR_PUSH(&graph->scratch, &summary->uses, at);
    summary->leaks += leak * at->block->frequency;
}

static bool only_looks_at(const struct node *user, uint32_t input)
{
    if (node_has(user, IN_OBJECT))
        return input == 0 && !node_has(user, HAS_INDEX);
    return node_tests_type(user) || (node_compares(user) && input < 2);
}

/* Backwards, so that all the uses of a phi are known before those of its inputs. */
static void find_uses(struct graph *graph)
{
    for (uint32_t order = graph->blocks.count; order-- > 0;) {
        struct block *block = graph->blocks.items[order];
        if (block_ends_in(block, IR_JUMP)) {
            struct block *merge = block_successor(block, 0);
            bool is_forward = !block_is_header(merge) && merge->order > order;
            EACH_PHI(phi, merge)
                note_use(graph, phi_input_from(phi, block), block->last,
                         is_forward && is_tracked(phi) ? leak_of(graph, phi) : 1);
        }
        for (struct node *node = block->last; node && !node_is(node, IR_PHI); node = node->previous) {
            EACH_INPUT(i, node)
                note_use(graph, node_input(node, i), node, !only_looks_at(node, i));
        }
    }
}

static bool brings_new_object(struct graph *graph, const struct node *phi, uint32_t input)
{
    struct node *object = node_input(phi, input);
    return node_is_allocation(object) && leak_of(graph, object) <= MOST_LEAK;
}

/* The region. While it is being found, a block's note is the phi. */

static void include(struct graph *graph, block_list *region, struct node *phi, struct block *block)
{
    if (NOTE_OF(graph, block) != phi)
        VECTOR_PUSH(&graph->scratch, region, block);
    SET_NOTE(graph, block, phi);
}

/* False if it is too large, or part of it is being copied already. */
static bool find_region(struct splitter *splitter, struct node *phi, block_list *region)
{
    struct graph *graph = splitter->graph;
    include(graph, region, phi, phi->block);
    VECTOR_EACH(use, &summary_of(graph, phi)->uses)
        include(graph, region, phi, (*use)->block);
    for (uint32_t i = 0; i < region->count; i++) {
        const struct block *block = region->items[i];
        graph_spend(graph, block->predecessors.count);
        if (region->count > LARGE_REGION || map_get(&splitter->owners, block->id + 1))
            return false;
        for (uint32_t way = 0; i > 0 && way < block->predecessors.count; way++)
            include(graph, region, phi, block->predecessors.items[way]);
    }
    return true;
}

static bool uses_value(const struct node *node, const struct node *value)
{
    EACH_INPUT(i, node) {
        if (node_input(node, i) == value)
            return true;
    }
    return false;
}

static bool is_live_after(const struct graph *graph, const struct node *phi, const struct block *block)
{
    VECTOR_EACH(edge, &block->successors) {
        if (NOTE_OF(graph, edge->to) == phi)
            return true;
    }
    if (block_ends_in(block, IR_JUMP)) {
        EACH_PHI(later, block_successor(block, 0)) {
            if (phi_input_from(later, block) == phi)
                return true;
        }
    }
    return false;
}

/* The first node of a long stretch at the end of the block that has no need of the phi, or NULL. */
static struct node *needless_tail(struct graph *graph, const struct node *phi, const struct block *block)
{
    struct node *tail = NULL;
    uint32_t length = 0;
    if (is_live_after(graph, phi, block))
        return NULL;
    for (struct node *node = block->last; node && !node_is(node, IR_PHI) && !uses_value(node, phi);
         node = node->previous) {
        if (++length > LONGEST_TAIL && !node_continues_previous(node))
            tail = node;
    }
    graph_spend(graph, length);
    return tail;
}

static int32_t size_of(struct graph *graph, const struct node *phi, const block_list *region)
{
    int32_t size = 0;
    EACH_BLOCK(block, region) {
        const struct node *end = needless_tail(graph, phi, block);
        for (const struct node *node = block->first; node != end; node = node->next)
            size += !node_is(node, IR_JUMP);
    }
    graph_spend(graph, (uint32_t)size);
    return size;
}

static void choose_jumps(struct splitter *splitter, struct node *phi, struct split *split)
{
    struct graph *graph = splitter->graph;
    int32_t size = size_of(graph, phi, &split->region);
    double importance = 0;
    EACH_BLOCK(block, &split->region)
        importance = MAX(importance, block_importance(graph, block));
    EACH_INPUT(i, phi) {
        const struct block *from = phi->block->predecessors.items[i];
        double gain = importance * from->frequency / phi->block->frequency;
        if (!brings_new_object(graph, phi, i) || gain < COLD_IMPORTANCE ||
            size > MIN(splitter->room, gain >= LARGE_REGION_IMPORTANCE ? LARGE_REGION : SMALL_REGION))
            continue;
        VECTOR_PUSH(&graph->scratch, &split->jumps, from->last);
        splitter->room -= size;
    }
}

static void consider(struct splitter *splitter, struct node *phi)
{
    struct graph *graph = splitter->graph;
    struct split split = {0};
    bool has_new_object = false;
    EACH_INPUT(i, phi)
        has_new_object |= brings_new_object(graph, phi, i);
    if (!has_new_object || leak_of(graph, phi) > MOST_LEAK || !find_region(splitter, phi, &split.region))
        return;
    choose_jumps(splitter, phi, &split);
    if (!split.jumps.count)
        return;
    EACH_BLOCK(block, &split.region) {
        struct node *tail = needless_tail(graph, phi, block);
        if (tail)
            block_end_in_jump(graph, block, block_split_before(graph, tail));
        *map_place(&graph->scratch, &splitter->owners, block->id + 1) = phi;
    }
    VECTOR_PUSH(&graph->scratch, &splitter->splits, split);
}

bool pass_split_paths(struct graph *graph)
{
    struct splitter splitter = {.graph = graph, .room = ROOM_IN_A_PASS};
    if (graph->size > graph->own_size + ROOM)
        return false;
    graph_spend(graph, graph->size);
    find_uses(graph);
    node_list phis = {0};
    EACH_BLOCK(block, &graph->blocks) {
        EACH_PHI(phi, block) {
            if (is_tracked(phi) && !block_is_entered_backwards(block))
                VECTOR_PUSH(&graph->scratch, &phis, phi);
        }
    }
    VECTOR_EACH(phi, &phis)
        consider(&splitter, *phi);

    struct cloner cloner = cloner_open(graph);
    VECTOR_EACH(split, &splitter.splits) {
        VECTOR_EACH(jump, &split->jumps) {
            struct block *from = (*jump)->block;
            cloner_copy_region(&cloner, &split->region, &from, 1);
        }
    }
    cloner_finish(&cloner);
    return splitter.splits.count;
}
