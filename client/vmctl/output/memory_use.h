/* Where a tenant's `memory` has gone. */
#pragma once

#include "base/arena.h"
#include "client/tenure/client.h"

/* Prints a blank line and a table, largest holder first. Prints nothing for NULL. For use under arena_run. */
void memory_use_print(struct arena *arena, Tenure__V1__MemoryUse *use);
