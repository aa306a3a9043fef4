/* The table of builtins, and those that belong to no kind of storage. */
#include "runtime/exec/builtins.h"

const struct builtin_info builtins[BUILTIN_COUNT] = {
#define X(name, function, signature, effects) {#function, signature, effects, (void (*)(void))builtin_##function},
    BUILTINS(X)
#undef X
};

void builtin_refill(struct thread *thread, uint32_t size)
{
    thread_announce_allocation(thread, size);
    if (!heap_refill(&thread->mutator, size))
        thread_out_of_memory(thread);
}

uint64_t builtin_struct_new(struct thread *thread, const struct shape *shape)
{
    thread_announce_allocation(thread, shape->size);
    gc_ref object = heap_new_struct(&thread->mutator, shape);
    if (ref_is_null(object))
        thread_out_of_memory(thread);
    return ref_bits(object);
}
