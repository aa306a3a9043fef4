/* Jump threading. Where it is known, on one way into a merge, how the branch at its end will go, that way gets its own
 * copy of the block and skips the branch. This undoes the booleans and nullable results that inlining leaves. */
#include "runtime/jit/optimizer/ir/clone.h"
#include "runtime/jit/optimizer/ir/field.h"
#include "runtime/jit/optimizer/ir/flow.h"
#include "runtime/jit/optimizer/ir/fold.h"
#include "runtime/jit/optimizer/passes/passes.h"
#include "runtime/jit/optimizer/passes/path_facts.h"

enum { MOST_NODES = 12, MOST_NODES_IF_COLD = 2, NO_SHORTCUT = -2 };

/* In one pass. More would only use up the memory that a very long function needs to be compiled at all. */
enum { MOST_COLD_SHORTCUTS = 500 };

/* What a successor keeps of its share, since a profile may mix the ways of many callers. */
#define LEAST_SHARE_LEFT 0.05

struct shortcut {
    struct block *from;
    int successor;
};

static bool is_small(const struct graph *graph, const struct block *block)
{
    unsigned room = block_importance(graph, block) < COLD_IMPORTANCE ? MOST_NODES_IF_COLD : MOST_NODES;
    for (const struct node *node = block->last->previous; node && !node_is(node, IR_PHI); node = node->previous) {
        if (!room-- || (node_effects(node) & (EFFECT_CALL | EFFECT_SAFEPOINT)))
            return false;
    }
    return true;
}

/* A value of the merge as it would be on the way from `from`. `spare` may stand in for the header of a phi. The
 * merge has to be small, since this recurses along its loads. */
static const struct node *as_seen_from(struct graph *graph, const struct block *from, const struct node *value,
                                       struct node *spare)
{
    if (value->block != block_successor(from, 0))
        return value;
    if (node_is(value, IR_PHI))
        return phi_input_from(value, from);
    if (!node_is(value, DO_LOAD) || !node_has(value, IN_OBJECT) || value->operation.type != MT_I32)
        return value;
    const struct node *object = as_seen_from(graph, from, node_input(value, 0), spare);
    if (!node_loads_header(value)) {
        const struct node *field = field_initial_value(graph, value, object);
        return field ? field : value;
    }
    *spare = *value;
    spare->facts = facts_range(object->facts.min, object->facts.max);
    return spare;
}

static int find_shortcut(const struct path_facts *path, const struct block *from)
{
    const struct block *merge = block_successor(from, 0);
    const struct node *test = merge->last;
    if (!block_is_merge(merge) || block_is_header(merge) || merge->order <= from->order || !test->inputs.count ||
        merge->successors.count < 2 || !is_small(path->graph, merge))
        return NO_SHORTCUT;
    struct node spares[2];
    const struct node *a = as_seen_from(path->graph, from, node_input(test, 0), &spares[0]);
    if (node_is(test, IR_SWITCH))
        return node_is(a, IR_CONSTANT) ? (int)block_case(merge, node_bits(a)) : NO_SHORTCUT;
    const struct node *b =
        node_is(test, IR_BRANCH) ? as_seen_from(path->graph, from, node_input(test, 1), &spares[1]) : NULL;
    enum outcome outcome = path_facts_decide(path, test, a, b);
    if (outcome != OUTCOME_UNKNOWN)
        return outcome == OUTCOME_TRUE ? 0 : 1;
    bool is_test =
        a != node_input(test, 0) && (node_is(a, DO_COMPARE) || node_is(a, DO_TEST_TYPE) || fold_three_way_source(a));
    return is_test && b && node_is(b, IR_CONSTANT) ? ALL_SUCCESSORS : NO_SHORTCUT;
}

static void divert_flow(struct block *merge, uint32_t successor, double frequency)
{
    struct edge *diverted = &merge->successors.items[successor];
    double left = MAX(diverted->probability - frequency / merge->frequency, diverted->probability * LEAST_SHARE_LEFT);
    double total = 1 - (diverted->probability - left);
    diverted->probability = left;
    VECTOR_EACH(edge, &merge->successors)
        edge->probability /= total;
    merge->frequency *= total;
}

bool pass_thread_jumps(struct graph *graph)
{
    struct path_facts path = {.graph = graph};
    VECTOR(struct shortcut) shortcuts = {0};
    uint32_t cold_count = 0;
    graph_spend(graph, graph->size);
    EACH_BLOCK(block, &graph->tree_order) {
        path_facts_enter(&path, block);
        EACH_NODE(node, block)
            path_facts_learn_from(&path, node);
        int successor = block_ends_in(block, IR_JUMP) ? find_shortcut(&path, block) : NO_SHORTCUT;
        if (successor == NO_SHORTCUT)
            continue;
        if (block_importance(graph, block) >= COLD_IMPORTANCE || cold_count++ < MOST_COLD_SHORTCUTS)
            VECTOR_PUSH(&graph->scratch, &shortcuts, {block, successor});
    }
    path_facts_close(&path);

    struct cloner cloner = cloner_open(graph);
    VECTOR_EACH(shortcut, &shortcuts) {
        struct block *merge = block_successor(shortcut->from, 0);
        graph_spend(graph, merge->successors.count / 8);
        if (shortcut->successor != ALL_SUCCESSORS)
            divert_flow(merge, (uint32_t)shortcut->successor, shortcut->from->frequency);
        cloner_copy_block(&cloner, merge, shortcut->from, shortcut->successor);
    }
    cloner_finish(&cloner);
    return shortcuts.count;
}
