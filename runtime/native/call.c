/* Calling into a guest from C. */
#include "runtime/exec/fault_text.h"
#include "runtime/exec/instance.h"
#include "runtime/exec/payload.h"
#include "runtime/exec/value.h"
#include "runtime/jit/jit.h"

static bool report_argument_count(const struct wasm_signature *signature, size_t count, struct fault *fault)
{
    struct fault_text message = {0};
    for (uint32_t i = 0; i < signature->parameter_count && !fault_text_is_full(&message); i++)
        fault_text_add(&message, "%s%s", i ? ", " : "", wasm_type_name(signature->parameters[i]).text);
    return fault_set(fault, FAULT_ARGUMENT, "the function takes %u argument%s (%s), but got %zu",
                     signature->parameter_count, signature->parameter_count == 1 ? "" : "s", message.text, count);
}

static bool pass_arguments(struct thread *thread, const struct module *module, const struct wasm_signature *signature,
                           const struct value *arguments, size_t count, struct fault *fault)
{
    if (count != signature->parameter_count)
        return report_argument_count(signature, count, fault);
    for (size_t i = 0; i < count; i++) {
        if (!value_has_type(module, &arguments[i], signature->parameters[i]))
            return fault_set(fault, FAULT_ARGUMENT, "argument %zu must be %s, not %s", i + 1,
                             wasm_type_name(signature->parameters[i]).text, value_type_name(&arguments[i]));
        value_store(&arguments[i], &thread->transfer[i]);
    }
    return true;
}

static bool take_failure(struct thread *thread, struct fault *fault)
{
    if (thread->pending == PENDING_FAULT)
        return thread_take_fault(thread, fault);
    thread->pending = PENDING_NONE;
    thread->uncaught = thread->exception;
    thread->exception = NULL_REF;
    return payload_describe(thread->uncaught, fault);
}

static bool enter(struct thread *thread, struct instance *instance, gc_ref callee)
{
    struct instance *outer = thread->instance;
    thread->uncaught = NULL_REF;
    if (!thread_check_interruption(thread))
        return false;
    thread->instance = instance;
    root_set_enter(&thread->mutator, &instance->roots);
    bool returned = jit_call(thread, instance, callee);
    root_set_leave(&thread->mutator, &instance->roots);
    thread->instance = outer;
    return returned;
}

/* There is no safepoint while references are in the transfer slots. */
bool vm_call(struct thread *thread, struct instance *instance, uint32_t function, const struct value *arguments,
             size_t argument_count, struct value *results, struct fault *fault)
{
    const struct wasm_signature *signature = wasm_function_signature(instance->module->wasm, function);
    thread_clear_backtrace(thread);
    if (!thread->last_frame)
        thread->refused_growth = false;
    if (!pass_arguments(thread, instance->module, signature, arguments, argument_count, fault))
        return false;
    if (!enter(thread, instance, module_function_reference(instance->module, function)))
        return take_failure(thread, fault);
    thread_clear_backtrace(thread); /* Of an exception that was caught. */
    for (uint32_t i = 0; i < signature->result_count; i++)
        if (!value_load(thread, signature->results[i], &thread->transfer[i], &results[i], fault))
            return false;
    return true;
}

void vm_propagate(struct thread *thread, const struct fault *fault)
{
    if (fault->kind == FAULT_EXCEPTION && !ref_is_null(thread->uncaught))
        thread_throw(thread, thread->uncaught);
    else
        thread_fail(thread, fault->kind, "%s", fault->message);
}
