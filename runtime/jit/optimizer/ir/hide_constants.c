#include "runtime/jit/optimizer/ir/hide_constants.h"

static enum reveal_time reveal_time_at(struct position position)
{
    return (hash_combine(position.inlining, position.offset) >> 32) % REVEAL_TIME_COUNT;
}

struct node *hide_constant(struct graph *graph, struct block *block, struct node *constant, struct position position)
{
    if (reveal_time_at(position) == REVEAL_AT_ONCE)
        return constant;
    struct operation operation = {.code = IR_HIDDEN, .result = constant->operation.result};
    struct node *hidden = node_new(graph, &operation, &constant, 1, position);
    block_append(block, hidden);
    return hidden;
}

const struct node *constant_behind(const struct node *value)
{
    const struct node *constant = node_is(value, IR_HIDDEN) ? node_input(value, 0) : value;
    assert(node_is(constant, IR_CONSTANT));
    return constant;
}

void reveal_constants(struct graph *graph, enum reveal_time now)
{
    EACH_BLOCK(block, &graph->blocks) {
        EACH_NODE(node, block) {
            if (node_is(node, IR_HIDDEN) && reveal_time_at(node->position) <= now)
                node_replace(node, node_input(node, 0));
        }
    }
}
