/* Path-sensitive facts, for conditional elimination. What holds at a point in a walk down the dominator tree: narrower
 * facts for values, which stand in their nodes for the time being, and relations between pairs of integers. */
#pragma once

#include "runtime/jit/optimizer/ir/graph.h"

/* Zeroed, with `graph` set, it knows nothing. It lives in the graph's scratch arena. */
struct path_facts {
    struct graph *graph;
    struct map relations; /* From a pair of ids to the orderings that are ruled out. */
    VECTOR(struct undo_entry {
        struct node *value; /* With its facts before. NULL for a relation. */
        struct facts facts;
        uint64_t pair;
        uintptr_t ruled_out;
    })
    undo_log;
    VECTOR(struct path_scope {
        const struct block *block;
        uint32_t undo_count;
    })
    scopes;
};

/* Forgets what was learnt in blocks that do not dominate this one, and learns from the branch that leads to it. Blocks
 * come in tree order. */
void path_facts_enter(struct path_facts *path, const struct block *block);
/* Gives every node its own facts back. */
void path_facts_close(struct path_facts *path);

void path_facts_learn(struct path_facts *path, struct node *value, struct facts facts);
/* Learns what follows from getting past a node. */
void path_facts_learn_from(struct path_facts *path, const struct node *node);

/* How a node that compares or tests would come out here, with these inputs. A type test has no `b`. */
enum outcome path_facts_decide(const struct path_facts *path, const struct node *test, const struct node *a,
                               const struct node *b);
