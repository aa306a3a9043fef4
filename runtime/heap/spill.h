/* Where the marker puts the objects that its stack has no room for: a bit for each, in a side table. So no shape of
 * graph makes marking need more than a fixed part of the heap's size. A zeroed spill is empty. */
#pragma once

#include "runtime/heap/region.h"

struct spill {
    uint64_t regions[REGION_LIMIT / 64]; /* Those that may have a bit set. */
    bool is_used;
};

void spill_add(struct spill *spill, const struct side_tables *tables, gc_ref object);
/* Moves objects to `list` until it has `count` words or none is left. The list has room for that many. */
void spill_take(struct spill *spill, const struct side_tables *tables, struct word_list *list, size_t count);
/* Empties it, and gives back the table's pages. */
void spill_reset(struct spill *spill, const struct side_tables *tables);
