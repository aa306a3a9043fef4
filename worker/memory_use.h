/* Where a tenant's `memory` has gone, as responses tell it. */
#pragma once

#include "base/arena.h"
#include "proto/tenure/v1/vm.pb-c.h"
#include "runtime/vm.h"

/* Under arena_run. */
Tenure__V1__MemoryUse *memory_use_describe(struct arena *arena, struct vm *vm);
