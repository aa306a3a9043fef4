/* Making all young regions old where they stand, with no tracing and no copying. That pays when most of what is young
 * will live on; whatever is dead among it waits for marking.
 *
 * The pause only relabels the regions. Mapping, which enters their objects in the slot map and the remembered sets,
 * follows in steps. It comes before all other work of the collector: until it is over, no card can be refined, and
 * nothing may move or be freed, since dead objects are mapped too. */
#pragma once

#include "runtime/heap/pause.h"

/* How far mapping has got. Each region that waits for it has `unmapped_top`. */
struct mapping {
    _Atomic size_t bytes_left;
    uint32_t cursor; /* The address of an object, or the bottom of a region. */
};

/* In a pause. No card is dirty, and nothing waits for mapping. */
void promote_young_regions(struct pause *pause);

/* These need the background lock. The first maps about `bytes`, and is false if there was nothing to do. */
bool mapping_step(struct heap *heap, size_t bytes);
bool mapping_is_pending(const struct heap *heap, uint32_t address);
