/* The fields of objects, for the passes that follow values through them. An element at a constant index is one too. */
#pragma once

#include "runtime/jit/optimizer/ir/graph.h"

/* The value that a load gives or a store writes. */
static inline const struct node *field_value_of(const struct node *access)
{
    return node_is(access, DO_STORE) ? node_last_input(access) : access;
}

/* Code that can never run, but is not yet known to be dead, may treat an object as being of any type and length. A pass
 * that writes new stores after the pattern of old ones must first ask these two. */
bool field_lies_within(const struct node *access, const struct node *allocation);
/* Whether two accesses to one object are to the same field in the same way, or have no byte in common. */
bool field_accesses_agree(const struct node *a, const struct node *b);

/* What a new or constant object holds where an immutable load reads, before it is cut to size. NULL if not known. */
struct node *field_initial_value(struct graph *graph, const struct node *load, const struct node *object);

/* A store to the same field as `store`, of any value, that comes straight after its object is made. */
struct operation field_initializing_store(const struct node *store);

/* What a load gives if `stored` was written where it reads. It may put a node before the load. */
struct node *field_as_loaded(struct graph *graph, struct node *load, struct node *stored);
