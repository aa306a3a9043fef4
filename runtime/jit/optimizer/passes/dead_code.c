/* Dead code elimination. Removes the nodes whose values nothing needs, cycles of phis among them. */
#include "runtime/jit/optimizer/passes/passes.h"

static bool is_needed_for_itself(const struct node *node)
{
    /* Later code counts on getting past only with a length that is not negative. */
    if (node_is(node, DO_NEW_ARRAY) && node_input(node, 0)->facts.min < 0)
        return true;
    return !node_has_value(node) || node_has(node, MAY_TRAP) || operation_is_builtin(&node->operation) ||
           node_is(node, IR_CAUGHT);
}

static void mark(struct graph *graph, struct node *node, node_list *pending)
{
    if (NOTE_OF(graph, node))
        return;
    SET_NOTE(graph, node, node);
    VECTOR_PUSH(&graph->scratch, pending, node);
}

bool pass_eliminate_dead_code(struct graph *graph)
{
    node_list pending = {0};
    bool changed = false;
    graph_spend(graph, graph->size);
    EACH_BLOCK(block, &graph->blocks) {
        EACH_NODE(node, block) {
            if (is_needed_for_itself(node))
                mark(graph, node, &pending);
            while (pending.count) {
                const struct node *user = VECTOR_POP(&pending);
                EACH_INPUT(i, user)
                    mark(graph, node_input(user, i), &pending);
            }
        }
    }
    graph->size = 0;
    graph->has_allocations = false;
    EACH_BLOCK(block, &graph->blocks) {
        EACH_NODE(node, block) {
            if (!NOTE_OF(graph, node)) {
                node_remove(node);
                changed = true;
            }
            graph->has_allocations |= node_is(node, DO_NEW_STRUCT) || node_is(node, DO_NEW_ARRAY);
            graph->size += node->block && !node_is(node, IR_JUMP);
        }
    }
    return changed;
}
