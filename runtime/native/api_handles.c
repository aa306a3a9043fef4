/* For plug-ins: handles, and what can be asked of any reference. */
#include "runtime/exec/change_log.h"
#include "runtime/native/api.h"

tenure_scope tenure_scope_open(tenure_call *call)
{
    API_ENTER_ALWAYS(thread, call);
    struct handle_scope scope = thread ? handle_scope_open(&thread->mutator) : (struct handle_scope){0};
    return (tenure_scope){scope.block, scope.count};
}

tenure_ref tenure_scope_close(tenure_call *call, tenure_scope scope, tenure_ref kept)
{
    API_ENTER_ALWAYS(thread, call);
    if (!thread)
        return NULL;
    gc_ref object = api_unwrap(kept);
    handle_scope_close(&thread->mutator, (struct handle_scope){scope.block, scope.count});
    return api_wrap(thread, object);
}

static void *check_slot(struct thread *thread, gc_ref *slot)
{
    if (slot && (!ref_is_in_heap(*slot) || change_log_lend(thread, slot, true)))
        return slot;
    if (slot)
        *slot = NULL_REF;
    thread_out_of_memory(thread);
    return slot;
}

tenure_ref tenure_global_new(tenure_call *call, tenure_ref ref)
{
    API_ENTER(thread, call);
    return thread && ref ? check_slot(thread, handle_new_global(&thread->mutator, api_unwrap(ref)).slot) : NULL;
}

void tenure_global_free(tenure_call *call, tenure_ref global)
{
    API_ENTER_ALWAYS(thread, call);
    if (!thread || !global)
        return;
    change_log_take_back(thread, global);
    handle_free_global(&thread->mutator, (gc_handle){(gc_ref *)global});
}

tenure_weak tenure_weak_new(tenure_call *call, tenure_ref ref)
{
    API_ENTER(thread, call);
    return thread && ref ? check_slot(thread, handle_new_weak(&thread->mutator, api_unwrap(ref)).weak_slot) : NULL;
}

tenure_ref tenure_weak_get(tenure_call *call, tenure_weak weak)
{
    API_ENTER(thread, call);
    return thread && weak ? api_wrap(thread, handle_get_weak(&thread->mutator, (gc_weak_handle){(gc_ref *)weak}))
                          : NULL;
}

void tenure_weak_free(tenure_call *call, tenure_weak weak)
{
    API_ENTER_ALWAYS(thread, call);
    if (!thread || !weak)
        return;
    change_log_take_back(thread, weak);
    handle_free_weak(&thread->mutator, (gc_weak_handle){(gc_ref *)weak});
}

enum tenure_kind tenure_kind_of(tenure_call *call, tenure_ref ref)
{
    static const enum tenure_kind kinds[] = {
        [REFERENCE_NULL] = TENURE_NULL,        [REFERENCE_I31] = TENURE_I31,
        [REFERENCE_STRUCT] = TENURE_STRUCT,    [REFERENCE_ARRAY] = TENURE_ARRAY,
        [REFERENCE_FUNCTION] = TENURE_FUNCREF, [REFERENCE_EXCEPTION] = TENURE_EXCEPTION,
        [REFERENCE_WEAK] = TENURE_OPAQUE,      [REFERENCE_HOST] = TENURE_OPAQUE,
    };
    API_ENTER(thread, call);
    return thread ? kinds[value_reference_kind((struct value){.kind = VALUE_REF, .ref = {(gc_ref *)ref}})]
                  : TENURE_NULL;
}

bool tenure_same(tenure_call *call, tenure_ref a, tenure_ref b)
{
    API_ENTER(thread, call);
    return thread && ref_equal(api_unwrap(a), api_unwrap(b));
}

tenure_ref tenure_i31_new(tenure_call *call, int32_t value)
{
    API_ENTER(thread, call);
    return thread ? api_wrap(thread, ref_from_i31((uint32_t)value)) : NULL;
}

int32_t tenure_i31_get(tenure_call *call, tenure_ref ref)
{
    API_ENTER(thread, call);
    bool is_i31 = thread && (ref_is_i31(api_unwrap(ref)) || api_fail(thread, "expected an i31"));
    return is_i31 ? ref_i31_signed(api_unwrap(ref)) : 0;
}
