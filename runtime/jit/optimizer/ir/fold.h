/* Simplifying one node, by what its inputs are and what is known of them. The builder does this as it goes, and the
 * simplify pass does it again with what it has learnt on the way to the node. */
#pragma once

#include "runtime/jit/optimizer/ir/graph.h"

/* Improves a node in its block, and its facts. Returns the node, or a value that should replace it. */
struct node *fold_node(struct graph *graph, struct node *node);

/* Whether the node compares its first two inputs by a `condition`. */
static inline bool node_compares(const struct node *node)
{
    return node_is(node, DO_COMPARE) || node_is(node, DO_SELECT) || node_is(node, DO_CHECK) || node_is(node, IR_BRANCH);
}

static inline bool node_tests_type(const struct node *node)
{
    return node_is(node, DO_TEST_TYPE) || node_is(node, DO_CHECK_TYPE) || node_is(node, IR_BRANCH_TYPE);
}

static inline bool node_loads_header(const struct node *node)
{
    return node_is(node, DO_LOAD) && node_has(node, IN_OBJECT) && node->operation.offset == 0;
}

static inline bool node_is_allocation(const struct node *node)
{
    return node_is(node, DO_NEW_STRUCT) || node_is(node, DO_NEW_ARRAY);
}

static inline bool node_is_machine(const struct node *node, enum machine_op op)
{
    return node_is(node, DO_MACHINE) && node->operation.machine_op == op;
}

static inline bool node_extends_i32(const struct node *node)
{
    return node_is_machine(node, MOP_I64_EXTEND_I32_S) || node_is_machine(node, MOP_I64_EXTEND_I32_U);
}

bool fold_may_be_same_object(const struct node *a, const struct node *b);

/* How a comparison or type test comes out for these inputs. `orderings` are those known to be possible between them. */
enum outcome fold_decide(const struct graph *graph, const struct node *test, const struct node *a, const struct node *b,
                         unsigned orderings);
/* The same for the node's own inputs, by their facts alone. Unknown for other kinds of node. */
enum outcome fold_decide_node(const struct graph *graph, const struct node *node);
/* The value of a compare, select or type test that comes out so. */
struct node *fold_outcome_value(struct graph *graph, const struct node *node, enum outcome outcome);

/* If a value may be a three-way comparison, a node that compares the same two integers. Otherwise NULL. */
const struct node *fold_three_way_source(const struct node *value);

/* The constant that the value's facts leave it, or the value. */
struct node *fold_narrowest(struct graph *graph, struct node *value);

/* The part of fold_node for DO_MACHINE. */
struct node *fold_machine(struct graph *graph, struct node *node);
