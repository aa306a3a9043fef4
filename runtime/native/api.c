/* Entering the VM from a plug-in, and passing values. */
#include "runtime/native/api.h"

struct thread *api_enter(tenure_call *call, bool despite_pending)
{
    struct thread *thread = host_thread(call);
    if ((host_import(thread)->host->flags & HOST_LEAF) || (thread->pending && !despite_pending))
        return NULL;
    vm_unblock(thread);
    return thread;
}

void api_leave(struct thread *const *thread)
{
    if (*thread)
        vm_block(*thread);
}

bool api_fail(struct thread *thread, const char *format, ...)
{
    struct fault fault;
    va_list arguments;
    va_start(arguments, format);
    fault_set_list(&fault, FAULT_TRAP, format, arguments);
    va_end(arguments);
    const struct host_function *host = host_import(thread)->host;
    return thread_fail(thread, FAULT_TRAP, "%s.%s: %s", host->module, host->name, fault.message);
}

tenure_ref api_wrap(struct thread *thread, gc_ref ref)
{
    if (ref_is_null(ref))
        return NULL;
    gc_ref *slot = handle_new(&thread->mutator, ref).slot;
    if (!slot)
        thread_out_of_memory(thread);
    return (tenure_ref)slot;
}

gc_ref api_expect(struct thread *thread, tenure_ref ref, enum shape_kind kind)
{
    static const char *const names[] = {
        [SHAPE_STRUCT] = "a struct",
        [SHAPE_ARRAY] = "an array",
        [SHAPE_FUNCTION] = "a function",
        [SHAPE_EXCEPTION] = "an exception",
    };
    gc_ref object = api_unwrap(ref);
    if (ref_is_object(object) && object_shape(object)->kind == kind)
        return object;
    api_fail(thread, "expected %s, but got %s", names[kind], ref_is_null(object) ? "null" : "another reference");
    return NULL_REF;
}

tenure_value api_load(struct thread *thread, wasm_type type, const void *address)
{
    tenure_value value = {.v128 = {0}};
    if (wasm_is_ref(type))
        value.ref = api_wrap(thread, *(const gc_ref *)address);
    else
        memcpy(&value, address, storage_size(type));
    return value;
}

bool api_check(struct thread *thread, const struct module *module, wasm_type type, tenure_value value)
{
    return !wasm_is_ref(type) || module_ref_has_type(module, api_unwrap(value.ref), type) ||
           api_fail(thread, "a reference is not of the type %s", wasm_type_name(type).text);
}

void api_initialize(wasm_type type, void *address, tenure_value value)
{
    if (wasm_is_ref(type))
        *(gc_ref *)address = api_unwrap(value.ref);
    else
        memcpy(address, &value, storage_size(type));
}
