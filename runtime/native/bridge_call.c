#include "runtime/native/bridge_call.h"

#include "runtime/exec/module.h"
#include "runtime/wasm/module.h"

static const struct function *import_of(const struct bridge_call *call)
{
    return low_pointer(call->exit.function);
}

static const struct wasm_signature *signature_of(const struct bridge_call *call)
{
    const struct function *import = import_of(call);
    return wasm_function_signature(import->module->wasm, import->index);
}

static bool wrap_arguments(struct thread *thread, const struct wasm_signature *signature, union host_value *arguments)
{
    for (uint32_t i = 0; i < signature->parameter_count; i++) {
        if (!wasm_is_ref(signature->parameters[i]))
            continue;
        gc_ref ref = {(uint32_t)arguments[i].i32};
        arguments[i].ref = ref_is_null(ref) ? NULL : handle_new(&thread->mutator, ref).slot;
        if (!arguments[i].ref && !ref_is_null(ref))
            return thread_out_of_memory(thread);
    }
    return true;
}

static void unwrap_results(struct thread *thread, struct bridge_call *call)
{
    const struct wasm_signature *signature = signature_of(call);
    union host_value *results = call->values + signature->parameter_count;
    for (uint32_t i = 0; i < signature->result_count; i++) {
        if (!wasm_is_ref(signature->results[i]))
            continue;
        gc_ref ref = results[i].ref ? *results[i].ref : NULL_REF;
        if (!module_ref_has_type(import_of(call)->module, ref, signature->results[i]))
            thread_trap(thread, TRAP_HOST_RESULT);
        results[i].i32 = (int32_t)ref_bits(ref);
    }
}

static void enter_plugin(struct thread *thread, const struct host_function *host)
{
    thread->plugin_depth++;
    if (host->flags & HOST_SYNCHRONIZED)
        pthread_mutex_lock(host->plugin_lock);
}

static void leave_plugin(struct thread *thread, const struct host_function *host)
{
    if (host->flags & HOST_SYNCHRONIZED)
        pthread_mutex_unlock(host->plugin_lock);
    thread->plugin_depth--;
}

void bridge_enter(struct thread *thread, struct bridge_call *call)
{
    const struct wasm_signature *signature = signature_of(call);
    const struct host_function *host = import_of(call)->host;
    call->scope = handle_scope_open(&thread->mutator);
    if (!wrap_arguments(thread, signature, call->values)) {
        handle_scope_close(&thread->mutator, call->scope);
        return;
    }
    memset(call->values + signature->parameter_count, 0, signature->result_count * sizeof(union host_value));

    if (host->flags & HOST_LEAF)
        return;
    mutator_enter_native(&thread->mutator);
    if (host->plugin_lock)
        enter_plugin(thread, host);
}

void bridge_leave(struct thread *thread, struct bridge_call *call)
{
    const struct host_function *host = import_of(call)->host;
    if (!(host->flags & HOST_LEAF)) {
        if (host->plugin_lock)
            leave_plugin(thread, host);
        mutator_leave_native(&thread->mutator);
        if (mutator_has_requests(&thread->mutator))
            thread_poll(thread);
    }
    if (thread->pending == PENDING_NONE)
        unwrap_results(thread, call);
    handle_scope_close(&thread->mutator, call->scope);
}
