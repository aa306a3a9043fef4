/* wasi:http 0.3, in which a message is the same whichever way it goes. */
#include "runtime/component/conduit.h"
#include "runtime/world/http/serve.h"
#include "runtime/world/http/signatures.h"
#include "runtime/world/http/transfer.h"
#include "runtime/world/interfaces.h"

static const struct resource_type request_type = {.drop = http_message_release};
static const struct resource_type response_type = {.drop = http_message_release};

/* ---- Messages */

static struct component_value construct(struct host_call *call, const struct component_value *arguments)
{
    bool is_request = call->closure == &request_type;
    struct http_message *message = http_message_new(call, is_request, arguments[0]);
    if (!message)
        return NO_VALUE;
    message->contents = arguments[1].tag == TAG_SOME ? conduit_take(arguments[1].items[0]) : NULL;
    message->trailers = conduit_take(arguments[2]);
    if (is_request)
        options_take(call, message, arguments[3]);
    const struct component_type *outcome_type = call->type->element->members[1].type;
    struct conduit *outcome = conduit_open(call, outcome_type);
    struct component_value future = outcome ? conduit_give(outcome) : NO_VALUE;
    transfer_outgoing(call, message, outcome, outcome_type);
    return HOST_FIELDS(call, face_add(call, call->closure, message), future);
}

static struct component_value get_options(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    const struct http_message *request = self;
    return request->options.is_frozen ? face_some(call, options_give(call, request->options)) : VALUE_NONE;
}

static struct component_value empty_stream(struct host_call *call, const struct component_type *type)
{
    struct conduit *stream = conduit_open(call, type);
    if (!stream)
        return NO_VALUE;
    conduit_close_writer(stream);
    return conduit_give(stream);
}

static struct component_value consume_body(struct host_call *call, void *self, const struct component_value *arguments)
{
    struct http_message *message = self;
    if (message->source) {
        conduit_close_reader(conduit_take(arguments[0])); /* HTTP has no way to tell the sender. */
        return transfer_incoming(call, message->source);
    }
    const struct component_type *stream_type = call->type->element->members[0].type;
    struct component_value contents =
        message->contents ? conduit_give(message->contents) : empty_stream(call, stream_type);
    struct component_value trailers = conduit_give(message->trailers);
    message->contents = message->trailers = NULL;
    message->receipt = conduit_take(arguments[0]);
    return HOST_FIELDS(call, contents, trailers);
}

/* One that the guest has made has had its transfer since then. */
static void forward_if_received(struct host_call *call, struct http_message *message)
{
    if (message->source)
        transfer_outgoing(call, message, NULL, NULL);
}

/* ---- The client */

struct pending_response {
    struct host_operation operation;
    struct http_lease *lease;
    bool has_arrived;
};

static enum operation_state advance_pending(struct host_operation *operation, struct host_call *call)
{
    struct pending_response *pending = CONTAINER_OF(operation, struct pending_response, operation);
    struct wasi_http_arrival arrival = lease_check(pending->lease);
    if (!arrival.head && !arrival.error)
        return OPERATION_AWAITS_WORLD;
    pending->has_arrived = true;
    if (arrival.head)
        host_return(call, face_ok(call, face_add(call, &response_type, http_message_receive(call, pending->lease))));
    else
        host_return(call, http_error_result(call, arrival.error));
    return OPERATION_DONE;
}

static void release_pending(struct host_operation *operation)
{
    struct pending_response *pending = CONTAINER_OF(operation, struct pending_response, operation);
    if (!pending->has_arrived)
        lease_end(pending->lease);
    lease_release(pending->lease);
    budget_free(pending);
}

static struct component_value send_request(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    enum http_error error;
    struct http_lease *lease = http_message_send_request(call, self, &error);
    if (!lease)
        return http_error_result(call, error);
    forward_if_received(call, self);
    struct pending_response *pending = face_alloc(call, sizeof *pending);
    if (pending) {
        *pending = (struct pending_response){{advance_pending, release_pending}, lease_retain(lease)};
        host_defer(call, &pending->operation);
    }
    lease_release(lease);
    return NO_VALUE;
}

/* ---- The handler */

static void respond(struct component_caller *caller, struct host_call *call, struct component_value result)
{
    struct http_lease *lease = CONTAINER_OF(caller, struct serving, caller)->lease;
    struct http_message *response = serving_respond(call, lease, result, &response_type);
    if (response)
        forward_if_received(call, response);
    http_message_release(response);
}

void serving_prepare_v3(struct host_call *call, struct serving *serving, struct http_message *request)
{
    serving->caller.returned = respond;
    serving->arguments[0] = face_add(call, &request_type, request);
}

#define OUTCOME "future<result<_, error-code>>"
#define TRAILERS "future<result<option<trailers>, error-code>>"
#define CONTENT "headers: headers, contents: option<stream<u8>>, trailers: " TRAILERS
#define CONSUME_BODY(resource) "func(this: " resource ", res: " OUTCOME ") -> tuple<stream<u8>, " TRAILERS ">"

static const struct interface_function functions[] = {
    FIELDS_FUNCTIONS("copy-all"),
    {"[method]fields.get-and-delete", "func(name: field-name) -> result<list<field-value>, header-error>",
     METHOD(fields_type, fields_change, FIELDS_GET_AND_DELETE)},

    OPTIONS_FUNCTIONS("get-", "result<_, request-options-error>"),
    {"[method]request-options.clone", "func() -> request-options", METHOD(options_type, options_clone)},

    {"[static]request.new", "func(" CONTENT ", options: option<request-options>) -> tuple<request, " OUTCOME ">",
     construct, &request_type},
    PART_FUNCTIONS(PART_GETTER, "request", request_type, "get-"),
    PART_FUNCTIONS(PART_SETTER, "request", request_type, "get-"),
    HEADERS_GETTER("request", request_type, "get-"),
    {"[method]request.get-options", "func() -> option<request-options>", METHOD(request_type, get_options)},
    {"[static]request.consume-body", CONSUME_BODY("request"), CONSUMER(request_type, consume_body)},

    {"[static]response.new", "func(" CONTENT ") -> tuple<response, " OUTCOME ">", construct, &response_type},
    STATUS_FUNCTIONS("response", response_type, "get-"),
    HEADERS_GETTER("response", response_type, "get-"),
    {"[static]response.consume-body", CONSUME_BODY("response"), CONSUMER(response_type, consume_body)},
};

const struct host_interface http_types_v3 =
    HOST_INTERFACE("wasi:http/types" V3,
                   "use wasi:clocks/types" V3 ".{duration};"
                   "variant header-error { invalid-syntax, forbidden, immutable, size-exceeded, other(option<string>) }"
                   "variant request-options-error { not-supported, immutable, other(option<string>) }"
                   "type field-name = string;"
                   "resource request; resource response;" HTTP_TYPES,
                   functions);

const struct host_interface http_client_v3 = SMALL_INTERFACE(
    "wasi:http/client" V3, "use wasi:http/types" V3 ".{request, response, error-code};",
    {"send", "async func(request: request) -> result<response, error-code>", CONSUMER(request_type, send_request)});
