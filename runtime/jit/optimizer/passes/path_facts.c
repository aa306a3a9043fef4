#include "runtime/jit/optimizer/passes/path_facts.h"

#include "runtime/jit/optimizer/ir/flow.h"
#include "runtime/jit/optimizer/ir/fold.h"

static void forget_back_to(struct path_facts *path, uint32_t count)
{
    while (path->undo_log.count > count) {
        struct undo_entry entry = VECTOR_POP(&path->undo_log);
        if (entry.value)
            entry.value->facts = entry.facts;
        else
            *map_place(&path->graph->scratch, &path->relations, entry.pair) = (void *)entry.ruled_out;
    }
}

void path_facts_close(struct path_facts *path)
{
    forget_back_to(path, 0);
}

void path_facts_learn(struct path_facts *path, struct node *value, struct facts facts)
{
    struct facts before = value->facts, after = facts_both(before, facts);
    if (node_is(value, IR_CONSTANT) || facts_equal(before, after))
        return;
    VECTOR_PUSH(&path->graph->scratch, &path->undo_log, {.value = value, .facts = before});
    value->facts = after;
    if (node_loads_header(value)) {
        int64_t first = (int64_t)align_up((uint64_t)after.min, SHAPE_SIZE);
        path_facts_learn(path, node_input(value, 0), (struct facts){first, after.max & -SHAPE_SIZE, MAY_BE_OBJECT});
    }
}

static unsigned known_orderings(const struct path_facts *path, const struct node *a, const struct node *b)
{
    if (a->id > b->id)
        return orderings_swapped(known_orderings(path, b, a));
    return ANY_ORDER & ~(uintptr_t)map_get(&path->relations, map_pair(a->id, b->id));
}

static void learn_relation(struct path_facts *path, struct node *a, struct node *b, unsigned orderings)
{
    if (a->id > b->id) {
        learn_relation(path, b, a, orderings_swapped(orderings));
        return;
    }
    struct arena *scratch = &path->graph->scratch;
    void **ruled_out = map_place(scratch, &path->relations, map_pair(a->id, b->id));
    VECTOR_PUSH(scratch, &path->undo_log, {.pair = map_pair(a->id, b->id), .ruled_out = (uintptr_t)*ruled_out});
    orderings &= ~(uintptr_t)*ruled_out;
    *ruled_out = (void *)(uintptr_t)(ANY_ORDER & ~orderings);
    if (!node_is(a, IR_CONSTANT))
        path_facts_learn(path, a, facts_given_order(a->facts, orderings, b->facts));
    if (!node_is(b, IR_CONSTANT))
        path_facts_learn(path, b, facts_given_order(b->facts, orderings_swapped(orderings), a->facts));
}

static void learn_outcome(struct path_facts *path, const struct node *test, bool outcome)
{
    const struct operation *operation = &test->operation;
    struct node *a = node_input(test, 0);
    if (node_tests_type(test)) {
        path_facts_learn(path, a, facts_given_type(path->graph->module, a->facts, operation, outcome));
        return;
    }
    unsigned orderings =
        orderings_of_condition(outcome ? operation->condition : condition_negate(operation->condition));
    if (orderings && !machine_type_is_vector_class(operation->type))
        learn_relation(path, a, node_input(test, 1), orderings);
}

void path_facts_learn_from(struct path_facts *path, const struct node *node)
{
    if (node_is(node, DO_CHECK) || node_is(node, DO_CHECK_TYPE))
        learn_outcome(path, node, true);
    else if (node_is(node, DO_NEW_ARRAY))
        path_facts_learn(path, node_input(node, 0), facts_range(0, INT32_MAX));
    else if (node_has(node, IN_OBJECT) && node_has(node, MAY_TRAP))
        path_facts_learn(path, node_input(node, 0), (struct facts){0, HEAP_START, MAY_BE_OBJECT});
}

void path_facts_enter(struct path_facts *path, const struct block *block)
{
    while (path->scopes.count && !block_dominates(VECTOR_LAST(&path->scopes).block, block))
        forget_back_to(path, VECTOR_POP(&path->scopes).undo_count);
    VECTOR_PUSH(&path->graph->scratch, &path->scopes, {block, path->undo_log.count});
    const struct block *from = block->predecessors.count == 1 ? block->predecessors.items[0] : NULL;
    if (from && (block_ends_in(from, IR_BRANCH) || block_ends_in(from, IR_BRANCH_TYPE)))
        learn_outcome(path, from->last, block == block_successor(from, 0));
}

enum outcome path_facts_decide(const struct path_facts *path, const struct node *test, const struct node *a,
                               const struct node *b)
{
    return fold_decide(path->graph, test, a, b, b ? known_orderings(path, a, b) : ANY_ORDER);
}
