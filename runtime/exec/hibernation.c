#include "runtime/exec/hibernation.h"

#include "runtime/exec/runtime.h"

/* Waking takes back at most this fraction of `memory`, so that the room which admission leaves is enough for it. */
enum { SHARE_OF_MEMORY = 64 };

size_t memories_hibernate(struct instance *instance)
{
    if (instance->module->is_durable)
        return 0; /* Its pages' protection says which have been written. */
    struct vm *vm = instance->module->vm;
    const struct wasm_module *wasm = instance->module->wasm;
    size_t allowed = MIN(vm->budget.limit / SHARE_OF_MEMORY, (size_t)LARGEST_HIBERNATING), released = 0;
    for (uint32_t i = wasm->imported_memories; i < wasm->memory_count; i++) {
        const struct memory *memory = instance_memory(instance, i);
        if (memory->size && memory->size <= allowed - released)
            released += reservation_hibernate(memory->reservation);
    }
    vm_release(vm, MEMORY_LINEAR, released);
    return released;
}

bool memories_wake(struct thread *thread, size_t released)
{
    const struct wasm_module *wasm = thread->instance->module->wasm;
    struct budget *account = &thread->vm->accounts[MEMORY_LINEAR];
    /* A call that has been told to stop is about to free them. */
    bool is_charged = vm_interruption(thread) == FAULT_NONE && vm_charge_to(thread, MEMORY_LINEAR, released);
    if (!is_charged)
        budget_overdraw(account, released);
    for (uint32_t i = wasm->imported_memories; i < wasm->memory_count; i++)
        reservation_wake(instance_memory(thread->instance, i)->reservation);
    return is_charged;
}
