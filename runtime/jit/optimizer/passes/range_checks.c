/* Range check merging. Turns `x < 0 || x >= n` into one unsigned comparison, where n is not negative. Languages that
 * throw on a bad index put that test before every access to an array. */
#include "runtime/jit/optimizer/ir/flow.h"
#include "runtime/jit/optimizer/passes/passes.h"

/* A branch, read as `value < limit`, signed. */
struct less_than {
    struct node *value, *limit;
    uint32_t if_less; /* A successor. */
};

static bool read_less_than(const struct block *block, struct less_than *test)
{
    if (!block_ends_in(block, IR_BRANCH))
        return false;
    enum condition condition = block->last->operation.condition;
    if (condition < COND_LT_S || condition > COND_LE_S)
        return false;
    bool is_swapped = condition == COND_GT_S || condition == COND_LE_S;
    *test = (struct less_than){node_input(block->last, is_swapped), node_input(block->last, !is_swapped),
                               condition == COND_GE_S || condition == COND_LE_S};
    return true;
}

static bool is_number(const struct node *node, int64_t number)
{
    return node_is(node, IR_CONSTANT) && node->facts.min == number;
}

/* `x < 0` or `-1 < x`, as the former. */
static bool read_sign_test(const struct block *block, struct less_than *test)
{
    if (!read_less_than(block, test))
        return false;
    if (!is_number(test->value, -1))
        return is_number(test->limit, 0);
    *test = (struct less_than){.value = test->limit, .if_less = !test->if_less};
    return true;
}

static bool merge_tests(struct graph *graph, struct block *first)
{
    struct less_than sign, bound;
    if (!read_sign_test(first, &sign))
        return false;
    struct block *negative = block_successor(first, sign.if_less), *second = block_successor(first, !sign.if_less);
    if (second->first != second->last || !read_less_than(second, &bound))
        return false;
    /* The value is too large if it is not less than n, or if n is less than it. */
    bool is_on_left = bound.value == sign.value;
    const struct node *n = is_on_left ? bound.limit : bound.value;
    if ((!is_on_left && bound.limit != sign.value) || n->facts.min < 0 ||
        !blocks_lead_to_the_same(negative, block_successor(second, bound.if_less ^ is_on_left)))
        return false;
    second->last->operation.condition += COND_LT_U - COND_LT_S;
    block_reopen(negative);
    block_keep_successor(graph, first, !sign.if_less);
    return true;
}

bool pass_merge_range_tests(struct graph *graph)
{
    bool changed = false;
    EACH_BLOCK(block, &graph->blocks)
        changed |= block->last && merge_tests(graph, block);
    return changed;
}
