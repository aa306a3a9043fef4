/* Charging the VM's budget, and telling where it has gone. */
#include "runtime/exec/change_log.h"
#include "runtime/exec/host_state.h"
#include "runtime/exec/instance.h"
#include "runtime/exec/runtime.h"

enum { MOST_CHARGE_ATTEMPTS = 16 };

struct budget *vm_budget(struct vm *vm)
{
    return &vm->budget;
}

struct budget *vm_account(struct vm *vm, enum memory_use use)
{
    return &vm->accounts[use];
}

void vm_publish_memory(struct vm *vm)
{
    counter_set(&vm->counters->memory_bytes, vm->budget.used + vm->budget.cached);
}

void vm_memory_use(const struct vm *vm, uint64_t bytes[MEMORY_USE_COUNT])
{
    size_t rest = vm->budget.used;
    for (enum memory_use use = 0; use < MEMORY_USE_COUNT; use++) {
        size_t used = vm->accounts[use].used;
        bytes[use] = MIN(used, rest); /* Other threads may have charged more meanwhile. */
        rest -= bytes[use];
    }
    bytes[MEMORY_HEAP] += rest;
    bytes[MEMORY_CACHED] = vm->budget.cached;
}

size_t vm_memory_room(const struct vm *vm)
{
    uint64_t bytes[MEMORY_USE_COUNT];
    vm_memory_use(vm, bytes);
    const counter *spaces = vm->counters->heap_bytes;
    uint64_t old = counter_read(&spaces[SPACE_OLD]) + counter_read(&spaces[SPACE_HUMONGOUS]);
    return budget_available(&vm->budget) + bytes[MEMORY_HEAP] - MIN(old, bytes[MEMORY_HEAP]);
}

size_t instance_footprint(const struct instance *instance)
{
    const struct wasm_module *wasm = instance->module->wasm;
    const struct host_state *host = instance->host;
    size_t size = instance->module->instance_layout->size;
    if (host)
        size += host->size + (host->account ? host->account->used : 0);
    if (instance->component)
        size += instance->component->account->used;
    for (uint32_t i = 0; i < wasm->memory_count; i++)
        size += instance_memory(instance, i)->size;
    if (instance->module->is_durable)
        size += change_log_footprint(instance);
    return size;
}

/* Another call may take the room that was made. What could never fit is refused without a collection. */
static bool charge(struct thread *thread, enum memory_use use, size_t size,
                   bool (*make_room)(struct mutator *mutator, size_t size))
{
    struct vm *vm = thread->vm;
    thread_announce_charge(thread, size);
    for (int attempt = 1; !budget_charge(&vm->accounts[use], size); attempt++) {
        if (attempt == MOST_CHARGE_ATTEMPTS || size > vm->budget.limit || !make_room(&thread->mutator, size))
            return false;
    }
    return true;
}

bool vm_charge_to(struct thread *thread, enum memory_use use, size_t size)
{
    return charge(thread, use, size, heap_demand_room);
}

bool vm_charge_if_spare(struct thread *thread, enum memory_use use, size_t size)
{
    return charge(thread, use, size, heap_make_room);
}

bool vm_make_room(struct thread *thread, enum memory_use use, size_t size)
{
    if (!vm_charge_if_spare(thread, use, size))
        return false;
    vm_release(thread->vm, use, size);
    return true;
}

void *vm_alloc(struct thread *thread, size_t size)
{
    void *memory = budget_alloc(&thread->vm->budget, size);
    return memory || !heap_demand_room(&thread->mutator, size) ? memory : budget_alloc(&thread->vm->budget, size);
}
