#include "worker/typed/typed_call.h"

#include "base/utf8.h"
#include "proto/message.h"
#include "runtime/vm.h"
#include "runtime/wasm/module.h"
#include "worker/typed/exports.h"
#include "worker/typed/json.h"
#include "worker/typed/wit.h"

#include <inttypes.h>

/* Arguments. */

/* Data is a list<u8> or a string as it stands, and JSON for any other type. */
static bool import_data(struct arena *arena, const struct type_member *parameter, struct bytes data,
                        struct component_value *value, struct fault *fault)
{
    bool is_bytes = type_is_bytes(parameter->type);
    if (!is_bytes && !utf8_is_valid(data))
        return fault_set(fault, FAULT_ARGUMENT, "%s must be %s, not data that is not UTF-8",
                         wasm_printable(parameter->name).text, wit_type(parameter->type).text);
    if (!is_bytes && parameter->type->kind != TYPE_STRING)
        return value_from_json(arena, &(struct json_argument){parameter, data}, value, fault);
    *value = value_of_bytes(data);
    return true;
}

/* A number that comes as such is read as its JSON would be. False for a kind that has none. */
static bool format_plain(struct buffer *out, const Tenure__V1__Value *from)
{
    switch (from->kind_case) {
    case TENURE__V1__VALUE__KIND_I32: buffer_printf(out, "%" PRId32, from->i32); return true;
    case TENURE__V1__VALUE__KIND_I64: buffer_printf(out, "%" PRId64, from->i64); return true;
    case TENURE__V1__VALUE__KIND_F32: json_format_real(out, from->f32, false); return true;
    case TENURE__V1__VALUE__KIND_F64: json_format_real(out, from->f64, false); return true;
    case TENURE__V1__VALUE__KIND_NULL: buffer_printf(out, "null"); return true;
    default: return false;
    }
}

static bool import_plain(struct arena *arena, const struct type_member *parameter, const Tenure__V1__Value *from,
                         struct component_value *value, struct fault *fault)
{
    struct buffer text = {0};
    bool is_read = false;
    if (!format_plain(&text, from))
        fault_set(fault, FAULT_ARGUMENT, "%s must be given as json", wasm_printable(parameter->name).text);
    else if (text.failed)
        fault_out_of_memory(fault);
    else
        is_read = value_from_json(arena, &(struct json_argument){parameter, buffer_bytes(&text)}, value, fault);
    buffer_free(&text);
    return is_read;
}

static bool import_argument(struct arena *arena, const struct type_member *parameter, const Tenure__V1__Value *from,
                            struct component_value *value, struct fault *fault)
{
    if (from->kind_case == TENURE__V1__VALUE__KIND_DATA)
        return import_data(arena, parameter, bytes_of_field(from->data), value, fault);
    bool is_literal = from->kind_case == TENURE__V1__VALUE__KIND_TEXT;
    if (!is_literal && from->kind_case != TENURE__V1__VALUE__KIND_JSON)
        return import_plain(arena, parameter, from, value, fault);
    struct json_argument argument = {parameter, bytes_of_string(is_literal ? from->text : from->json), is_literal};
    return value_from_json(arena, &argument, value, fault);
}

static bool check_type(const struct component_export *export, size_t argument_count, struct fault *fault)
{
    const struct component_type *type = export->type;
    if (type->traits & HAS_HANDLES)
        return fault_set(fault, FAULT_ARGUMENT, "%s passes a resource, stream or future, which JSON cannot: it is %s",
                         wasm_printable(export->name).text, wit_type(type).text);
    if (argument_count != type->count)
        return fault_set(fault, FAULT_ARGUMENT, "%s takes %u argument%s, not %zu: it is %s",
                         wasm_printable(export->name).text, type->count, type->count == 1 ? "" : "s", argument_count,
                         wit_type(type).text);
    return true;
}

/* Results. */

static bool returns_data(const struct typed_call *call)
{
    return call->has_data_argument && type_is_bytes(call->export->type->element);
}

/* What is too large is noticed only once the call has ended, so that the instance can go on. */
static void returned(struct component_caller *caller, struct host_call *host, struct component_value result)
{
    struct typed_call *call = CONTAINER_OF(caller, struct typed_call, caller);
    if (call->is_command)
        call->exits_with_error = result.tag == TAG_ERR;
    if (!typed_call_has_result(call))
        return;
    vm_block(host->thread);
    if (returns_data(call))
        buffer_append(&call->result, result.data, MIN(result.count, call->max_output + 1));
    else
        value_to_json(&call->result, call->max_output, result, call->export->type->element);
    buffer_printf(&call->result, "%s", "");
    vm_unblock(host->thread);
}

struct typed_call *typed_call_prepare(struct arena *arena, const struct component *component,
                                      const Tenure__V1__ExecuteRequest *request, size_t max_output, struct fault *fault)
{
    bool is_command = !request->function[0];
    const struct component_export *export =
        is_command ? export_find_run(component, fault) : export_find(component, request->function, fault);
    if (!export || !check_type(export, request->n_args, fault))
        return NULL;
    struct typed_call *call = ARENA_NEW(arena, struct typed_call);
    struct component_value *arguments = ARENA_ARRAY(arena, struct component_value, request->n_args);
    if (!call || !arguments) {
        fault_out_of_memory(fault);
        return NULL;
    }
    *call = (struct typed_call){{returned}, export, arguments, is_command, .max_output = max_output};
    call->result.budget = arena->budget;
    for (size_t i = 0; i < request->n_args; i++) {
        call->has_data_argument |= request->args[i]->kind_case == TENURE__V1__VALUE__KIND_DATA;
        if (!import_argument(arena, &export->type->members[i], request->args[i], &arguments[i], fault))
            return NULL;
    }
    return call;
}

bool typed_call_invoke(struct typed_call *call, struct thread *thread, struct instance *instance, struct fault *fault)
{
    if (!component_call(thread, instance, call->export, call->arguments, &call->caller, fault))
        return false;
    return !call->exits_with_error || vm_exit(thread, 1, fault);
}

bool typed_call_result(const struct typed_call *call, Tenure__V1__Value *value, struct fault *fault)
{
    tenure__v1__value__init(value);
    if (call->result.failed)
        return fault_out_of_memory(fault);
    if (returns_data(call)) {
        value->kind_case = TENURE__V1__VALUE__KIND_DATA;
        value->data = field_of_bytes(buffer_bytes(&call->result));
    } else {
        value->kind_case = TENURE__V1__VALUE__KIND_JSON;
        value->json = (char *)call->result.data;
    }
    return true;
}
