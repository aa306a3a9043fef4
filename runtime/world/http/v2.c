/* wasi:http 0.2. Each of its resources is a view of a message or of a lease. */
#include "runtime/world/http/serve.h"
#include "runtime/world/http/signatures.h"
#include "runtime/world/interfaces.h"
#include "runtime/world/io.h"

static const struct resource_type incoming_request = {.drop = http_message_release};
static const struct resource_type incoming_response = {.drop = http_message_release};
static const struct resource_type outgoing_request = {.drop = http_message_release};
static const struct resource_type outgoing_response = {.drop = http_message_release};

/* For what can be had once: a result with a new view of the message. */
static struct component_value give_once(struct host_call *call, struct http_message *message, bool *is_given,
                                        const struct resource_type *type)
{
    if (*is_given)
        return VALUE_ERR;
    *is_given = true;
    return face_ok(call, face_add(call, type, http_message_retain(message)));
}

/* ---- Futures, which give their value once */

struct future {
    struct http_lease *lease;
    struct wasi_stream *readiness;
    bool is_taken;
};

static struct wasi_stream *readiness_of(void *object, struct wasi_call *call)
{
    (void)call;
    const struct future *future = object;
    return future->is_taken ? NULL : future->readiness;
}

static void drop_future(void *object)
{
    struct future *future = object;
    lease_release(future->lease);
    budget_free(future);
}

static const struct resource_type future_response = {.input = readiness_of, .drop = drop_future};
static const struct resource_type future_trailers = {.input = readiness_of, .drop = drop_future};

static struct component_value give_future(struct host_call *call, const struct resource_type *type,
                                          struct http_lease *lease)
{
    struct future *future = face_alloc(call, sizeof *future);
    if (future)
        *future = (struct future){lease_retain(lease), type == &future_response ? &lease->head : &lease->end};
    return face_add(call, type, future);
}

static struct component_value response_result(struct host_call *call, struct http_lease *lease)
{
    struct wasi_http_arrival arrival = lease_check(lease);
    if (!arrival.head)
        return http_error_result(call, arrival.error);
    return face_ok(call, face_add(call, &incoming_response, http_message_receive(call, lease)));
}

static struct component_value get_future(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    struct future *future = self;
    if (future->is_taken)
        return face_some(call, VALUE_ERR);
    if (!wasi_stream_is_ready(future->readiness->hooks->check(future->readiness)))
        return VALUE_NONE;
    struct http_lease *lease = future->lease;
    struct component_value result =
        future->readiness == &lease->head ? response_result(call, lease) : http_trailers_result(call, lease);
    /* A guest that is slow to drop futures does not keep their exchanges open. */
    *future = (struct future){.is_taken = true};
    lease_release(lease);
    return face_some(call, face_ok(call, result));
}

/* ---- Incoming bodies */

static struct wasi_stream *input_of(void *object, struct wasi_call *call)
{
    (void)call;
    const struct http_message *message = object;
    return &message->source->body;
}

static const struct resource_type incoming_body = {.drop = http_message_release};
static const struct resource_type body_input = {.input = input_of, .drop = http_message_release};

static struct component_value consume(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    struct http_message *message = self;
    return give_once(call, message, &message->has_given_body, &incoming_body);
}

static struct component_value get_input(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    struct http_message *message = self;
    return give_once(call, message, &message->has_given_stream, &body_input);
}

static struct component_value finish_input(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    const struct http_message *message = self;
    return give_future(call, &future_trailers, message->source);
}

static struct component_value error_code_of(struct host_call *call, const struct component_value *arguments)
{
    enum http_error error = io_error_cause(call, arguments[0]).http;
    return error ? face_some(call, face_bare_case(error - 1)) : VALUE_NONE;
}

/* ---- Outgoing bodies */

static struct wasi_stream *output_of(void *object, struct wasi_call *call)
{
    (void)call;
    struct http_message *message = object;
    return &message->body.stream;
}

static void drop_outgoing_body(void *object)
{
    struct http_message *message = object;
    body_fail(&message->body, message->is_request ? HTTP_ERROR_PROTOCOL : HTTP_ERROR_RESPONSE_INCOMPLETE);
    http_message_release(message);
}

static const struct resource_type outgoing_body = {.drop = drop_outgoing_body};
static const struct resource_type body_output = {.output = output_of, .drop = http_message_release};

static struct component_value get_body(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    struct http_message *message = self;
    return give_once(call, message, &message->has_given_body, &outgoing_body);
}

static struct component_value get_output(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    struct http_message *message = self;
    return give_once(call, message, &message->has_given_stream, &body_output);
}

static struct component_value finish_output(struct host_call *call, void *self, const struct component_value *arguments)
{
    struct http_message *message = self;
    struct fields *trailers = arguments[0].tag == TAG_SOME ? fields_take(call, arguments[0].items[0]) : NULL;
    enum http_error error = body_finish(call, &message->body, trailers);
    return error ? http_error_result(call, error) : VALUE_OK;
}

/* ---- Outgoing messages */

static struct component_value construct_request(struct host_call *call, const struct component_value *arguments)
{
    return face_add(call, &outgoing_request, http_message_new(call, true, arguments[0]));
}

static struct component_value construct_response(struct host_call *call, const struct component_value *arguments)
{
    return face_add(call, &outgoing_response, http_message_new(call, false, arguments[0]));
}

/* The message has been sent, so a guest that has not taken its body no longer can. */
static void finish_if_bodiless(struct host_call *call, struct http_message *message)
{
    if (!message->has_given_body)
        body_finish(call, &message->body, NULL);
}

static struct component_value send_request(struct host_call *call, void *self, const struct component_value *arguments)
{
    enum http_error error;
    options_take(call, self, arguments[0]);
    struct http_lease *lease = http_message_send_request(call, self, &error);
    if (!lease)
        return http_error_result(call, error);
    finish_if_bodiless(call, self);
    struct component_value future = give_future(call, &future_response, lease);
    lease_release(lease);
    return face_ok(call, future);
}

static void drop_outparam(void *object)
{
    lease_release(object);
}

static const struct resource_type outparam = {.drop = drop_outparam};

static struct component_value set_response(struct host_call *call, void *self, const struct component_value *arguments)
{
    struct http_message *response = serving_respond(call, self, arguments[0], &outgoing_response);
    if (response)
        finish_if_bodiless(call, response);
    http_message_release(response);
    return NO_VALUE;
}

void serving_prepare_v2(struct host_call *call, struct serving *serving, struct http_message *request)
{
    serving->arguments[0] = face_add(call, &incoming_request, request);
    serving->arguments[1] = face_add(call, &outparam, lease_retain(serving->lease));
}

static const struct interface_function functions[] = {
    FIELDS_FUNCTIONS("entries"),
    OPTIONS_FUNCTIONS("", "result"),
    {"http-error-code", "func(err: borrow<io-error>) -> option<error-code>", error_code_of},

    PART_FUNCTIONS(PART_GETTER, "incoming-request", incoming_request, ""),
    HEADERS_GETTER("incoming-request", incoming_request, ""),
    {"[method]incoming-request.consume", "func() -> result<incoming-body>", METHOD(incoming_request, consume)},

    {"[method]incoming-response.status", "func() -> status-code", METHOD(incoming_response, response_get_status)},
    HEADERS_GETTER("incoming-response", incoming_response, ""),
    {"[method]incoming-response.consume", "func() -> result<incoming-body>", METHOD(incoming_response, consume)},

    {"[method]incoming-body.stream", "func() -> result<input-stream>", METHOD(incoming_body, get_input)},
    {"[static]incoming-body.finish", "func(this: incoming-body) -> future-trailers",
     CONSUMER(incoming_body, finish_input)},

    {"[constructor]outgoing-request", "func(headers: headers) -> outgoing-request", construct_request},
    PART_FUNCTIONS(PART_GETTER, "outgoing-request", outgoing_request, ""),
    PART_FUNCTIONS(PART_SETTER, "outgoing-request", outgoing_request, ""),
    HEADERS_GETTER("outgoing-request", outgoing_request, ""),
    {"[method]outgoing-request.body", "func() -> result<outgoing-body>", METHOD(outgoing_request, get_body)},

    {"[constructor]outgoing-response", "func(headers: headers) -> outgoing-response", construct_response},
    STATUS_FUNCTIONS("outgoing-response", outgoing_response, ""),
    HEADERS_GETTER("outgoing-response", outgoing_response, ""),
    {"[method]outgoing-response.body", "func() -> result<outgoing-body>", METHOD(outgoing_response, get_body)},

    {"[method]outgoing-body.write", "func() -> result<output-stream>", METHOD(outgoing_body, get_output)},
    {"[static]outgoing-body.finish", "func(this: outgoing-body, trailers: option<trailers>) -> result<_, error-code>",
     CONSUMER(outgoing_body, finish_output)},

    {"[static]response-outparam.set", "func(param: response-outparam, response: result<outgoing-response, error-code>)",
     CONSUMER(outparam, set_response)},

    {"[method]future-trailers.subscribe", "func() -> pollable", io_subscribe_input},
    {"[method]future-trailers.get", "func() -> option<result<result<option<trailers>, error-code>>>",
     METHOD(future_trailers, get_future)},
    {"[method]future-incoming-response.subscribe", "func() -> pollable", io_subscribe_input},
    {"[method]future-incoming-response.get", "func() -> option<result<result<incoming-response, error-code>>>",
     METHOD(future_response, get_future)},
};

const struct host_interface http_types_v2 = HOST_INTERFACE(
    "wasi:http/types" V2,
    "use wasi:clocks/monotonic-clock" V2 ".{duration};"
    "use wasi:io/streams" V2 ".{input-stream, output-stream};"
    "use wasi:io/error" V2 ".{error as io-error};"
    "use wasi:io/poll" V2 ".{pollable};"
    "variant header-error { invalid-syntax, forbidden, immutable }"
    "type field-key = string; type field-name = field-key;"
    "resource incoming-request; resource incoming-response; resource incoming-body;"
    "resource outgoing-request; resource outgoing-response; resource outgoing-body;"
    "resource response-outparam; resource future-trailers; resource future-incoming-response;" HTTP_TYPES,
    functions);

const struct host_interface http_outgoing_handler_v2 = SMALL_INTERFACE(
    "wasi:http/outgoing-handler" V2,
    "use wasi:http/types" V2 ".{outgoing-request, request-options, future-incoming-response, error-code};",
    {"handle",
     "func(request: outgoing-request, options: option<request-options>) -> result<future-incoming-response, "
     "error-code>",
     CONSUMER(outgoing_request, send_request)});
