/* Calling into a guest, and finding what it exports. */
#include "runtime/exec/fault_text.h"
#include "runtime/exec/instance.h"
#include "runtime/exec/payload.h"
#include "runtime/exec/value.h"
#include "runtime/jit/jit.h"

enum { EXPORTS_SUGGESTED = 12 };

static bool report_missing(const struct wasm_module *wasm, struct bytes name, enum wasm_kind kind, struct fault *fault)
{
    struct fault_text message = {0};
    fault_text_add(&message, "the module exports no %s ", wasm_kind_name(kind));
    fault_text_add_quoted(&message, name);
    for (uint32_t i = 0, listed = 0; i < wasm->export_count; i++) {
        if (wasm->exports[i].kind != kind)
            continue;
        if (listed == EXPORTS_SUGGESTED || fault_text_is_full(&message)) {
            fault_text_add(&message, " and more");
            break;
        }
        fault_text_add(&message, "%s", listed++ ? ", " : "; it has ");
        fault_text_add_quoted(&message, wasm->exports[i].name);
    }
    return fault_set(fault, FAULT_NOT_FOUND, "%s", message.text);
}

static const struct wasm_export *find_export(const struct wasm_module *wasm, struct bytes name, enum wasm_kind kind,
                                             struct fault *fault)
{
    const struct wasm_export *export = wasm_find_export(wasm, name);
    if (export && export->kind == kind)
        return export;
    if (fault)
        report_missing(wasm, name, kind, fault);
    return NULL;
}

bool module_find_function(const struct module *module, struct bytes name, struct exported_function *function,
                          struct fault *fault)
{
    const struct wasm_export *export = find_export(module->wasm, name, WASM_KIND_FUNCTION, fault);
    if (!export)
        return false;
    const struct wasm_signature *signature = wasm_function_signature(module->wasm, export->index);
    *function = (struct exported_function){export->index, signature->parameter_count, signature->result_count};
    return true;
}

bool vm_get_global(struct thread *thread, const struct instance *instance, struct bytes name, struct value *value,
                   struct fault *fault)
{
    const struct wasm_module *wasm = instance->module->wasm;
    const struct wasm_export *export = find_export(wasm, name, WASM_KIND_GLOBAL, fault);
    return export && value_load(thread, wasm->globals[export->index].type, instance_global(instance, export->index),
                                value, fault);
}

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
    thread->instance = instance;
    thread->uncaught = NULL_REF;
    bool returned = thread_check_interruption(thread) && jit_call(thread, instance, callee);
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
    if (!enter(thread, instance, instance_function_reference(instance, function)))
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
