/* What holds at a point in a walk down the dominator tree: narrower facts for values, which stand in their nodes for
 * the time being, and relations between pairs of integers. */
#pragma once

#include "runtime/jit/optimizer/ir/graph.h"

/* Zeroed, with `graph` set, it knows nothing. It lives in the graph's scratch arena. */
struct knowledge {
    struct graph *graph;
    struct map relations; /* From a pair of ids to the orderings that are ruled out. */
    VECTOR(struct lesson {
        struct node *value; /* With its facts before. NULL for a relation. */
        struct facts facts;
        uint64_t pair;
        uintptr_t ruled_out;
    })
    lessons;
    VECTOR(struct knowledge_scope {
        const struct block *block;
        uint32_t lesson_count;
    })
    scopes;
};

/* Forgets what was learnt in blocks that do not dominate this one, and learns from the branch that leads to it. Blocks
 * come in tree order. */
void knowledge_enter(struct knowledge *knowledge, const struct block *block);
/* Gives every node its own facts back. */
void knowledge_close(struct knowledge *knowledge);

void knowledge_learn(struct knowledge *knowledge, struct node *value, struct facts facts);
/* Learns what follows from getting past a node. */
void knowledge_learn_from(struct knowledge *knowledge, const struct node *node);

/* How a node that compares or tests would come out here, with these inputs. A type test has no `b`. */
enum outcome knowledge_decide(const struct knowledge *knowledge, const struct node *test, const struct node *a,
                              const struct node *b);
