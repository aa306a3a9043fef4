#include "runtime/imports/tenure_library.h"

#include "runtime/exec/change_log.h"
#include "runtime/exec/thread.h"

static struct mutator *enter_heap(struct tenure_call *call)
{
    vm_unblock(host_thread(call));
    return &host_thread(call)->mutator;
}

/* Returns `result` the way a host function does. */
static gc_ref *leave_heap(struct tenure_call *call, gc_ref result)
{
    struct thread *thread = host_thread(call);
    gc_ref *slot = ref_is_null(result) ? NULL : handle_new(&thread->mutator, result).slot;
    if (!slot && !ref_is_null(result))
        thread_out_of_memory(thread);
    vm_block(thread);
    return slot;
}

static gc_ref unwrap(const gc_ref *slot)
{
    return slot ? *slot : NULL_REF;
}

static void collect(struct tenure_call *call)
{
    heap_collect(enter_heap(call), COLLECTION_FULL, CAUSE_GUEST);
    leave_heap(call, NULL_REF);
}

static int32_t identity_hash(struct tenure_call *call, const gc_ref *object)
{
    enter_heap(call);
    uint32_t hash = 0;
    if (!instance_identity_hash(host_thread(call), unwrap(object), &hash))
        thread_out_of_memory(host_thread(call));
    leave_heap(call, NULL_REF);
    return (int32_t)hash;
}

static gc_ref *weak_new(struct tenure_call *call, const gc_ref *referent)
{
    struct mutator *mutator = enter_heap(call);
    gc_ref weak = heap_new_weak(mutator, unwrap(referent));
    if (ref_is_null(weak))
        thread_out_of_memory(host_thread(call));
    return leave_heap(call, weak);
}

static gc_ref *weak_get(struct tenure_call *call, const gc_ref *slot)
{
    enter_heap(call);
    gc_ref weak = unwrap(slot);
    if (ref_is_object(weak) && object_shape(weak)->kind == SHAPE_WEAK)
        return leave_heap(call, instance_weak_get(host_thread(call), weak));
    if (!ref_is_null(weak))
        thread_fail(host_thread(call), FAULT_TRAP, "tenure.weak_get was given something that weak_new did not make");
    return leave_heap(call, NULL_REF);
}

static const struct host_function functions[] = {
    HOST_FUNCTION("tenure", "gc", ":", collect, 0),
    HOST_FUNCTION("tenure", "identity_hash", "r:i", identity_hash, 0),
    HOST_FUNCTION("tenure", "weak_new", "r:r", weak_new, 0),
    HOST_FUNCTION("tenure", "weak_get", "r:r", weak_get, 0),
};

const struct host_library tenure_library = {functions, COUNT_OF(functions)};
