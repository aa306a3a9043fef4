/* The last resort: marking the whole heap in one pause, and sliding what is alive towards its start. */
#pragma once

#include "runtime/heap/pause.h"
#include "runtime/heap/weak.h"

/* Needs no free region. Leaves every object old, and ends any cycle. */
void mark_compact(struct pause *pause);

/* Passes each root and weak handle through `survivor`, exactly once. */
void mark_compact_update_roots(struct heap *heap, survivor_function *survivor);
