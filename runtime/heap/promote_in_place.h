/* Making all young regions old where they stand, with no tracing and no copying. That pays when most of what is young
 * will live on; whatever is dead among it waits for marking. */
#pragma once

#include "runtime/heap/pause.h"

/* No card is dirty. */
void promote_young_regions(struct pause *pause);
