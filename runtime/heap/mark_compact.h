/* The last resort: marking the whole heap in one pause, and sliding what is alive towards its start. */
#pragma once

#include "runtime/heap/pause.h"

/* Needs no free region. Leaves every object old, and ends any cycle. */
void mark_compact(struct pause *pause);
