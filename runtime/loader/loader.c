/* What the loader's steps share. */
#include "runtime/loader/loader.h"

enum { WORK_BETWEEN_POLLS = 1 << 14 };

void loader_spend(struct loader *loader, uint32_t work)
{
    loader->work_until_poll -= work;
    if (loader->work_until_poll >= 0)
        return;
    wasm_watchdog_check(loader->watchdog, loader->arena);
    loader->work_until_poll = WORK_BETWEEN_POLLS;
}

void loader_out_of_memory(struct arena *arena)
{
    struct fault fault;
    fault_out_of_memory(&fault);
    arena_fail(arena, fault.kind, "%s", fault.message);
}

void *loader_static_alloc(struct loader *loader, size_t size, size_t alignment)
{
    void *memory = static_alloc(&loader->module->statics, MAX(size, 1), alignment);
    if (!memory)
        loader_out_of_memory(loader->arena);
    return memory;
}
