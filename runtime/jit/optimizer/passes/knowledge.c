#include "runtime/jit/optimizer/passes/knowledge.h"

#include "runtime/jit/optimizer/ir/flow.h"
#include "runtime/jit/optimizer/ir/fold.h"

static void forget_back_to(struct knowledge *knowledge, uint32_t count)
{
    while (knowledge->lessons.count > count) {
        struct lesson lesson = VECTOR_POP(&knowledge->lessons);
        if (lesson.value)
            lesson.value->facts = lesson.facts;
        else
            *map_place(&knowledge->graph->scratch, &knowledge->relations, lesson.pair) = (void *)lesson.ruled_out;
    }
}

void knowledge_close(struct knowledge *knowledge)
{
    forget_back_to(knowledge, 0);
}

void knowledge_learn(struct knowledge *knowledge, struct node *value, struct facts facts)
{
    struct facts before = value->facts, after = facts_both(before, facts);
    if (node_is(value, IR_CONSTANT) || facts_equal(before, after))
        return;
    VECTOR_PUSH(&knowledge->graph->scratch, &knowledge->lessons, {.value = value, .facts = before});
    value->facts = after;
    if (node_loads_header(value)) {
        int64_t first = (int64_t)align_up((uint64_t)after.min, SHAPE_SIZE);
        knowledge_learn(knowledge, node_input(value, 0), (struct facts){first, after.max & -SHAPE_SIZE, MAY_BE_OBJECT});
    }
}

static unsigned known_orderings(const struct knowledge *knowledge, const struct node *a, const struct node *b)
{
    if (a->id > b->id)
        return orderings_swapped(known_orderings(knowledge, b, a));
    return ANY_ORDER & ~(uintptr_t)map_get(&knowledge->relations, map_pair(a->id, b->id));
}

static void learn_relation(struct knowledge *knowledge, struct node *a, struct node *b, unsigned orderings)
{
    if (a->id > b->id) {
        learn_relation(knowledge, b, a, orderings_swapped(orderings));
        return;
    }
    struct arena *scratch = &knowledge->graph->scratch;
    void **ruled_out = map_place(scratch, &knowledge->relations, map_pair(a->id, b->id));
    VECTOR_PUSH(scratch, &knowledge->lessons, {.pair = map_pair(a->id, b->id), .ruled_out = (uintptr_t)*ruled_out});
    orderings &= ~(uintptr_t)*ruled_out;
    *ruled_out = (void *)(uintptr_t)(ANY_ORDER & ~orderings);
    if (!node_is(a, IR_CONSTANT))
        knowledge_learn(knowledge, a, facts_given_order(a->facts, orderings, b->facts));
    if (!node_is(b, IR_CONSTANT))
        knowledge_learn(knowledge, b, facts_given_order(b->facts, orderings_swapped(orderings), a->facts));
}

static void learn_outcome(struct knowledge *knowledge, const struct node *test, bool outcome)
{
    const struct operation *operation = &test->operation;
    struct node *a = node_input(test, 0);
    if (node_tests_type(test)) {
        knowledge_learn(knowledge, a, facts_given_type(knowledge->graph->module, a->facts, operation, outcome));
        return;
    }
    unsigned orderings =
        orderings_of_condition(outcome ? operation->condition : condition_negate(operation->condition));
    if (orderings && !machine_type_is_vector_class(operation->type))
        learn_relation(knowledge, a, node_input(test, 1), orderings);
}

void knowledge_learn_from(struct knowledge *knowledge, const struct node *node)
{
    if (node_is(node, DO_CHECK) || node_is(node, DO_CHECK_TYPE))
        learn_outcome(knowledge, node, true);
    else if (node_is(node, DO_NEW_ARRAY))
        knowledge_learn(knowledge, node_input(node, 0), facts_range(0, INT32_MAX));
    else if (node_has(node, IN_OBJECT) && node_has(node, MAY_TRAP))
        knowledge_learn(knowledge, node_input(node, 0), (struct facts){0, HEAP_START, MAY_BE_OBJECT});
}

void knowledge_enter(struct knowledge *knowledge, const struct block *block)
{
    while (knowledge->scopes.count && !block_dominates(VECTOR_LAST(&knowledge->scopes).block, block))
        forget_back_to(knowledge, VECTOR_POP(&knowledge->scopes).lesson_count);
    VECTOR_PUSH(&knowledge->graph->scratch, &knowledge->scopes, {block, knowledge->lessons.count});
    const struct block *from = block->predecessors.count == 1 ? block->predecessors.items[0] : NULL;
    if (from && (block_ends_in(from, IR_BRANCH) || block_ends_in(from, IR_BRANCH_TYPE)))
        learn_outcome(knowledge, from->last, block == block_successor(from, 0));
}

enum outcome knowledge_decide(const struct knowledge *knowledge, const struct node *test, const struct node *a,
                              const struct node *b)
{
    return fold_decide(knowledge->graph, test, a, b, b ? known_orderings(knowledge, a, b) : ANY_ORDER);
}
