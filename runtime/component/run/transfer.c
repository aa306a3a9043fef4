#include "runtime/component/run/transfer.h"

enum { BULK_SIZE = 64 * KIB };

uint8_t *transfer_range(struct transfer *transfer, uint32_t address, uint64_t size, uint32_t alignment,
                        enum adapter_trap bounds)
{
    const struct memory *memory = instance_memory(transfer->store->instance, transfer->options->memory);
    if (address & (alignment - 1))
        store_trap_as_adapter(transfer->store, ADAPTER_TRAP_UNALIGNED);
    else if (address + size > memory->size)
        store_trap_as_adapter(transfer->store, bounds);
    else
        return memory->base + address;
    return NULL;
}

/* realloc runs as a task of its own, with an empty context. */
uint8_t *transfer_reallocate(struct transfer *transfer, uint32_t *address, uint32_t old_size, uint32_t alignment,
                             uint32_t size, enum adapter_trap bounds)
{
    struct store *store = transfer->store;
    uint32_t context[CONTEXT_SLOTS];
    for (int i = 0; i < CONTEXT_SLOTS; i++) {
        context[i] = *store->globals[i];
        *store->globals[i] = 0;
    }
    uint64_t result;
    if (!store_call_confined(store, transfer->options->realloc, (uint64_t[]){*address, old_size, alignment, size},
                             &result))
        return NULL;
    for (int i = 0; i < CONTEXT_SLOTS; i++)
        *store->globals[i] = context[i];
    *address = (uint32_t)result;
    return transfer_range(transfer, *address, size, alignment, bounds);
}

void transfer_begin_bulk(const struct transfer *transfer, size_t size)
{
    if (size > BULK_SIZE)
        vm_block(transfer->store->thread);
}

void transfer_end_bulk(const struct transfer *transfer, size_t size)
{
    if (size > BULK_SIZE)
        vm_unblock(transfer->store->thread);
}

/* Lists may overlap, so a small memory can hold a value of any size. */
bool transfer_count(struct transfer *transfer, uint64_t size)
{
    transfer->lifted_size += size;
    return transfer->lifted_size <= COMPONENT_MAX_LIFTED_SIZE ||
           store_trap_as_adapter(transfer->store, ADAPTER_TRAP_TOO_LARGE);
}
