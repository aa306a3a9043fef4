#include "runtime/native/host.h"

#include "runtime/exec/frame.h"
#include "runtime/exec/instance.h"

const struct function *host_import(const struct thread *thread)
{
    return low_pointer(thread->last_frame->function);
}

const void *host_closure(struct tenure_call *call)
{
    return host_import(host_thread(call))->host->closure;
}

struct host_state *host_instance_state(struct tenure_call *call)
{
    return host_thread(call)->instance->host;
}

uint8_t *host_memory(struct tenure_call *call, uint32_t index, uint64_t address, uint64_t size)
{
    uint64_t memory_size = 0;
    uint8_t *base = vm_memory(host_thread(call), index, &memory_size);
    return base && address <= memory_size && size <= memory_size - address ? base + address : NULL;
}
