#include "worker/memory_use.h"

#include "proto/message.h"

Tenure__V1__MemoryUse *memory_use_describe(struct arena *arena, struct vm *vm)
{
#define X(constant, label) label,
    static const char *const names[] = {MEMORY_USES(X)};
#undef X
    uint64_t bytes[MEMORY_USE_COUNT];
    vm_memory_use(vm, bytes);
    vm_publish_memory(vm);
    Tenure__V1__MemoryUse *message = message_new(arena, &tenure__v1__memory_use__descriptor);
    message->limit_bytes = vm_budget(vm)->limit;
    for (enum memory_use use = 0; use < MEMORY_USE_COUNT; use++)
        *(uint64_t *)message_map_add(arena, &message->base, "bytes", names[use]) = bytes[use];
    return message;
}
