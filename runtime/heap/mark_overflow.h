/* Where the marker puts the objects that its stack has no room for: a bit for each, in a side table. So no shape of
 * graph makes marking need more than a fixed part of the heap's size. Zeroed, it is empty. */
#pragma once

#include "runtime/heap/region.h"

struct mark_overflow {
    uint64_t regions[REGION_LIMIT / 64]; /* Those that may have a bit set. */
    bool is_used;
};

void mark_overflow_add(struct mark_overflow *overflow, const struct side_tables *tables, gc_ref object);
/* Moves objects to `list` until it has `count` words or none is left. The list has room for that many. */
void mark_overflow_take(struct mark_overflow *overflow, const struct side_tables *tables, struct word_list *list,
                        size_t count);
/* Empties it, and gives back the table's pages. */
void mark_overflow_reset(struct mark_overflow *overflow, const struct side_tables *tables);
