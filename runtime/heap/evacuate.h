/* Copying the live objects out of the young regions, and out of as many candidates as there is time for. */
#pragma once

#include "runtime/heap/pause.h"

enum { OLDEST_SURVIVOR_AGE = 2 };

/* No card is dirty. Objects that have survived `tenuring_age` pauses before become old. */
void evacuate_regions(struct pause *pause, unsigned tenuring_age);
