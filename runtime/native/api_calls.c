/* For plug-ins: the guest's memory, raising and catching, and calling back. */
#include "runtime/exec/dirty_pages.h"
#include "runtime/native/api.h"

/* The plug-in may have the kernel write there. */
void *tenure_memory(tenure_call *call, uint64_t address, uint64_t size)
{
    uint8_t *start = host_memory(call, 0, address, size);
    return start && dirty_pages_open_range(start, size) ? start : NULL;
}

bool tenure_should_stop(tenure_call *call)
{
    return vm_interruption(host_thread(call)) != FAULT_NONE;
}

bool tenure_failed(tenure_call *call)
{
    return host_thread(call)->pending != PENDING_NONE;
}

void tenure_trap(tenure_call *call, const char *format, ...)
{
    struct fault fault;
    va_list arguments;
    va_start(arguments, format);
    fault_set_list(&fault, FAULT_TRAP, format, arguments);
    va_end(arguments);
    api_fail(host_thread(call), "%s", fault.message);
}

static const struct wasm_export *find_export(struct thread *thread, const char *name, enum wasm_kind kind)
{
    const struct wasm_export *export = wasm_find_export(thread->instance->module->wasm, bytes_of_string(name));
    if (export && export->kind == kind)
        return export;
    api_fail(thread, "the module exports no %s \"%s\"", wasm_kind_name(kind), name);
    return NULL;
}

static bool check_values(struct thread *thread, const struct wasm_signature *signature, const tenure_value *values,
                         size_t count)
{
    if (count != signature->parameter_count)
        return api_fail(thread, "%zu values were given where %u are wanted", count, signature->parameter_count);
    for (size_t i = 0; i < count; i++)
        if (!api_check(thread, thread->instance->module, signature->parameters[i], values[i]))
            return false;
    return true;
}

static void throw_new(struct thread *thread, uint32_t tag, const tenure_value *payload, size_t count)
{
    const struct tag_layout *layout = &thread->instance->module->tags[tag];
    const struct wasm_signature *signature = wasm_tag_signature(thread->instance->module->wasm, tag);
    if (!check_values(thread, signature, payload, count))
        return;
    gc_ref exception = heap_new_struct(&thread->mutator, low_pointer(layout->shape));
    if (ref_is_null(exception)) {
        thread_out_of_memory(thread);
        return;
    }
    *(uint32_t *)object_at(exception, EXCEPTION_TAG_OFFSET) = thread->instance->module->tags[tag].id;
    for (size_t i = 0; i < count; i++)
        api_initialize(signature->parameters[i], field_at(exception, layout->fields[i]), payload[i]);
    thread_throw(thread, exception);
}

void tenure_throw(tenure_call *call, const char *tag, const tenure_value *payload, size_t count)
{
    API_ENTER(thread, call);
    const struct wasm_export *export = thread ? find_export(thread, tag, WASM_KIND_TAG) : NULL;
    if (export)
        throw_new(thread, export->index, payload, count);
}

void tenure_rethrow(tenure_call *call, tenure_ref exception)
{
    API_ENTER(thread, call);
    if (thread && !ref_is_null(api_expect(thread, exception, SHAPE_EXCEPTION)))
        thread_throw(thread, api_unwrap(exception));
}

tenure_ref tenure_catch(tenure_call *call)
{
    API_ENTER_ALWAYS(thread, call);
    if (!thread || thread->pending != PENDING_EXCEPTION)
        return NULL;
    gc_ref exception = thread->exception;
    thread->pending = PENDING_NONE;
    thread->exception = NULL_REF;
    return api_wrap(thread, exception);
}

struct invocation {
    const tenure_value *arguments;
    size_t argument_count;
    tenure_value *results;
    size_t result_count;
};

static_assert(sizeof(tenure_value) == sizeof(((struct value *)0)->v128), "a value is its kind and a tenure_value");

static bool call_with(struct thread *thread, uint32_t function, struct invocation invocation, struct value *values)
{
    const struct wasm_signature *signature = wasm_function_signature(thread->instance->module->wasm, function);
    struct value *results = values + invocation.argument_count;
    for (size_t i = 0; i < invocation.argument_count; i++) {
        values[i].kind = value_kind_of(signature->parameters[i]);
        memcpy(values[i].v128, &invocation.arguments[i], sizeof(tenure_value));
    }
    struct fault fault;
    if (!vm_call(thread, thread->instance, function, values, invocation.argument_count, results, &fault)) {
        vm_propagate(thread, &fault);
        return false;
    }
    for (size_t i = 0; i < invocation.result_count; i++)
        memcpy(&invocation.results[i], results[i].v128, sizeof(tenure_value));
    return true;
}

static bool invoke(struct thread *thread, uint32_t function, struct invocation invocation)
{
    const struct wasm_signature *signature = wasm_function_signature(thread->instance->module->wasm, function);
    if (!check_values(thread, signature, invocation.arguments, invocation.argument_count))
        return false;
    if (invocation.result_count != signature->result_count)
        return api_fail(thread, "the function has %u results, not %zu", signature->result_count,
                        invocation.result_count);
    struct value *values = budget_alloc(NULL, (invocation.argument_count + invocation.result_count) * sizeof *values);
    bool returned = values ? call_with(thread, function, invocation, values) : thread_out_of_memory(thread);
    budget_free(values);
    return returned;
}

bool tenure_invoke(tenure_call *call, const char *name, const tenure_value *arguments, size_t argument_count,
                   tenure_value *results, size_t result_count)
{
    API_ENTER(thread, call);
    const struct wasm_export *export = thread ? find_export(thread, name, WASM_KIND_FUNCTION) : NULL;
    if (!export)
        return false;
    return invoke(thread, export->index, (struct invocation){arguments, argument_count, results, result_count});
}

bool tenure_invoke_ref(tenure_call *call, tenure_ref function, const tenure_value *arguments, size_t argument_count,
                       tenure_value *results, size_t result_count)
{
    API_ENTER(thread, call);
    if (!thread || ref_is_null(api_expect(thread, function, SHAPE_FUNCTION)))
        return false;
    const struct function *target = object_at(api_unwrap(function), 0);
    const struct module *module = thread->instance->module;
    if (object_shape(api_unwrap(function))->owner != module)
        return api_fail(thread, "the function belongs to another module");
    return invoke(thread, target->index, (struct invocation){arguments, argument_count, results, result_count});
}
