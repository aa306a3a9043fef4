#include "runtime/world/http/serve.h"

#include "base/text.h"
#include "runtime/exec/instance.h"
#include "runtime/world/world.h"

enum { LONGEST_EXPLANATION = 500 };

static void fail_as_asked(struct host_call *call, struct http_lease *lease, struct component_value code)
{
    enum http_error error = http_error_of(code);
    lease_fail(lease, error);
    if (error != HTTP_ERROR_INTERNAL || code.items[0].tag != TAG_SOME)
        return;
    struct bytes text = bytes_of_value(code.items[0].items[0]);
    lease->explanation = face_copy_text(call, (struct bytes){text.data, MIN(text.size, LONGEST_EXPLANATION)});
}

struct http_message *serving_respond(struct host_call *call, struct http_lease *lease, struct component_value result,
                                     const struct resource_type *response_type)
{
    if (result.tag == TAG_ERR) {
        fail_as_asked(call, lease, result.items[0]);
        return NULL;
    }
    struct http_message *response = face_object(call, result.items[0], response_type);
    if (!response)
        return NULL;
    http_message_retain(response);
    face_drop(face_wasi(call), result.items[0].number);
    http_message_send_response(call, response, lease);
    return response;
}

/* ---- Finding the handler. Its types are the guest's word, so all that is read of its values is checked here. */

static bool is_kind(const struct component_type *type, enum type_kind kind)
{
    return type && type->kind == kind;
}

static bool takes_handles(const struct component_type *function, uint32_t count)
{
    for (uint32_t i = 0; i < function->count; i++)
        if (!is_kind(function->members[i].type, TYPE_OWN))
            return false;
    return function->count == count;
}

static bool is_response_or_error(const struct component_type *type)
{
    if (!is_kind(type, TYPE_RESULT) || !is_kind(payload_type(type, TAG_OK), TYPE_OWN))
        return false;
    const struct component_type *codes = payload_type(type, TAG_ERR);
    if (!is_kind(codes, TYPE_VARIANT) || codes->count != HTTP_ERROR_INTERNAL)
        return false;
    const struct component_type *explanation = payload_type(codes, HTTP_ERROR_INTERNAL - 1);
    return is_kind(explanation, TYPE_OPTION) && is_kind(payload_type(explanation, TAG_SOME), TYPE_STRING);
}

const struct component_export *world_find_handler(const struct component *component)
{
    struct bytes name = bytes_of_string("handle");
    const struct component_export *found =
        component_find_export(component, bytes_of_string("wasi:http/handler" V3), name);
    if (found && takes_handles(found->type, 1) && is_response_or_error(found->type->element))
        return found;
    found = component_find_export(component, bytes_of_string("wasi:http/incoming-handler" V2), name);
    return found && takes_handles(found->type, 2) && !found->type->element ? found : NULL;
}

/* ---- Calling it */

static bool is_v3(const struct component_export *handler)
{
    return handler->type->element;
}

/* The handler has returned. */
static bool conclude(struct http_lease *lease, const struct component_export *handler, struct fault *fault)
{
    if (!lease->has_sent_head && !lease->failure)
        return fault_set(fault, FAULT_TRAP, "the handler returned without a response");
    if (!lease->has_sent_head) {
        char explanation[LONGEST_EXPLANATION + 1];
        TEXT_COPY(explanation, lease->explanation ? lease->explanation : "");
        return fault_set(fault, FAULT_EXCEPTION, "the handler answered with the error %s%s%s",
                         http_error_name(lease->failure), explanation[0] ? ": " : "", explanation);
    }
    /* As in Wasmtime, a body of 0.2 that is neither finished nor dropped ends here. Neither affects one that has. */
    if (is_v3(handler))
        lease_fail(lease, HTTP_ERROR_RESPONSE_INCOMPLETE);
    else
        lease->exchange->hooks->finish(lease->exchange, (struct bytes){0});
    return true;
}

static bool prepare(struct host_call *call, struct serving *serving, const struct component_export *handler)
{
    serving->lease = lease_open_inbound(call);
    struct http_message *request = serving->lease ? http_message_receive(call, serving->lease) : NULL;
    if (request && is_v3(handler))
        serving_prepare_v3(call, serving, request);
    else if (request)
        serving_prepare_v2(call, serving, request);
    return request && !call->thread->pending;
}

bool world_serve(struct thread *thread, struct instance *instance, const struct component_export *handler,
                 struct fault *fault)
{
    struct host_call call = {.thread = thread, .state = instance->host};
    struct serving serving = {0};
    bool succeeded = prepare(&call, &serving, handler) ? true : thread_take_fault(thread, fault);
    if (succeeded)
        succeeded = component_call(thread, instance, handler, serving.arguments, &serving.caller, fault);
    if (succeeded)
        succeeded = conclude(serving.lease, handler, fault);
    lease_release(serving.lease);
    return succeeded;
}
