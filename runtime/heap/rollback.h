/* Taking back an evacuation of young regions that has found far more alive than there is time to copy. Copying changes
 * nothing in an original but its header, so the originals can be promoted where they stand after all. */
#pragma once

#include "runtime/heap/pause.h"
#include "runtime/heap/word_list.h"

/* `copy_starts` has the address of the first copy in each region that got any, and `young_set` the mature slots that
 * may have been updated. No object was kept in place. */
void rollback_evacuation(struct pause *pause, const struct word_list *copy_starts, const struct word_list *young_set);
