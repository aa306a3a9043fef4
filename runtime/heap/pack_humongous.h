/* The last resort when the heap runs out of addresses: humongous objects slide together, end to end. That closes the
 * gaps between them, and lets an array start in the region that the one before it overhangs by little more than its
 * header. */
#pragma once

#include "runtime/heap/pause.h"

/* Straight after mark_compact. */
void pack_humongous(struct pause *pause);
