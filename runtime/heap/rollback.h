/* Taking back an evacuation of young regions that has found far more alive than there is time to copy. Copying changes
 * nothing in an original but its header, so the originals can be promoted where they stand after all. */
#pragma once

#include "runtime/heap/pause.h"
#include "runtime/heap/word_list.h"

/* What an evacuation has changed. No object was kept in place. */
struct evacuation_log {
    const struct word_list *originals;
    const struct word_list *copy_starts; /* The address of the first copy in each region that got any above its top. */
    const uint32_t *slots;               /* Mature slots that may have been updated. */
    size_t slot_count;
};

void rollback_evacuation(struct pause *pause, const struct evacuation_log *log);
