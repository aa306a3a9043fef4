/* Some functions depend on nothing but constants and the shape of one object: those that search a class's list of
 * interfaces, for instance. Running one at compile time for every shape turns its calls into a lookup. */
#pragma once

#include "runtime/jit/optimizer/ir/graph.h"

enum { MOST_TABLE_PARAMETERS = 4 };

/* It lives in static space, in its function's list. */
struct shape_table {
    const struct shape_table *next;
    uint32_t object;                           /* Which parameter that is. */
    uint64_t arguments[MOST_TABLE_PARAMETERS]; /* The others. */
    bool exists;                               /* False if the function turned out to depend on more. */
    uint8_t null_trap;                         /* An enum trap. */
    uint32_t traps;                            /* A bit for each enum trap that some entry stands for. */
    uint32_t first_shape, shape_count;
    uint32_t entries[];
};

static_assert(TRAP_COUNT <= 32, "a table has a bit for each");

/* No reference has any of these values: they are even, and below static space. */
static inline uint32_t table_entry_for_trap(enum trap trap)
{
    return STATIC_SPACE_START / 2 + 2 * trap;
}

static inline bool table_entry_traps(uint64_t entry)
{
    return entry >= table_entry_for_trap(0) && entry < table_entry_for_trap(TRAP_COUNT) && entry % 2 == 0;
}

/* Finds or makes the table for a call whose arguments are all constants but `object`. NULL if there is none, or if the
 * graph has spent all that it may on tables. */
const struct shape_table *shape_table_for(struct graph *graph, const struct node *call, uint32_t object);

/* Whether an earlier attempt has shown that the function has none. */
bool shape_table_is_ruled_out(const struct function *function);
