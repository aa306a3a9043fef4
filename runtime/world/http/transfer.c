#include "runtime/world/http/transfer.h"

#include "runtime/world/pump.h"

/* ---- Outgoing */

struct sender {
    struct host_operation operation;
    struct http_message *message;
    struct conduit *outcome; /* May be NULL. */
    const struct component_type *outcome_type;
    bool has_sent_body;
};

static enum operation_state report(struct host_call *call, const struct sender *sender, enum http_error error)
{
    if (sender->outcome) {
        struct host_call builder = conduit_builder(call, sender->outcome);
        future_resolve(&builder, sender->outcome, error ? http_error_result(&builder, error) : VALUE_OK);
    }
    return OPERATION_DONE;
}

/* For the kinds of value that an `error-code` is made of. */
static struct component_value copy_value(struct host_call *call, const struct component_type *type,
                                         struct component_value value)
{
    if (type->kind == TYPE_STRING)
        return host_bytes(call, bytes_of_value(value));
    if (type_has_cases(type) && payload_type(type, value.tag))
        return host_case(call, value.tag, copy_value(call, payload_type(type, value.tag), value.items[0]));
    if (type->kind != TYPE_RECORD)
        return value;
    struct component_value *fields = face_new_items(call, type->count);
    for (uint32_t i = 0; fields && i < type->count; i++)
        fields[i] = copy_value(call, type->members[i].type, value.items[i]);
    return value_of_items(fields, type->count);
}

/* Another guest has consumed the message, so it is the one to say what became of it. */
static enum operation_state pass_on_receipt(struct host_call *call, const struct sender *sender)
{
    struct component_value receipt;
    if (conduit_is_abandoned(sender->outcome))
        return OPERATION_DONE;
    if (!conduit_receive(call, sender->message->receipt, &receipt))
        return OPERATION_AWAITS_GUEST;
    struct host_call builder = conduit_builder(call, sender->outcome);
    future_resolve(&builder, sender->outcome, copy_value(&builder, sender->outcome_type->element, receipt));
    return OPERATION_DONE;
}

static enum operation_state send_body(struct host_call *call, struct http_message *message)
{
    struct pump_status status = {OPERATION_DONE};
    if (message->source)
        status = pump_between(call, &message->source->body, &message->body.stream);
    else if (message->contents)
        status = pump_from_guest(call, message->contents, &message->body.stream);
    if (status.is_broken)
        body_fail(&message->body, status.cause.http ? status.cause.http : HTTP_ERROR_CONNECTION_TERMINATED);
    return status.state;
}

/* False if the trailers are not there yet. */
static bool send_trailers(struct host_call *call, struct http_message *message)
{
    struct outgoing_body *body = &message->body;
    struct component_value result;
    if (message->source)
        result = http_trailers_result(call, message->source);
    else if (!conduit_receive(call, message->trailers, &result))
        return false;
    if (call->thread->pending)
        return false;
    if (result.tag == TAG_ERR) {
        body_fail(body, http_error_of(result.items[0]));
        return true;
    }
    struct component_value option = result.items[0];
    body->error = body_finish(call, body, option.tag == TAG_SOME ? fields_take(call, option.items[0]) : NULL);
    return true;
}

/* A request counts as sent once its response has begun, as only then is it known to have reached anybody. */
static enum operation_state await_delivery(struct host_call *call, const struct sender *sender)
{
    const struct outgoing_body *body = &sender->message->body;
    if (!body->lease->is_outbound || !sender->outcome || conduit_is_abandoned(sender->outcome))
        return report(call, sender, body->error);
    struct wasi_http_arrival arrival = lease_check(body->lease);
    if (!arrival.head && !arrival.error)
        return OPERATION_AWAITS_WORLD;
    return report(call, sender, arrival.head ? body->error : arrival.error);
}

static enum operation_state advance_sender(struct host_operation *operation, struct host_call *call)
{
    struct sender *sender = CONTAINER_OF(operation, struct sender, operation);
    struct http_message *message = sender->message;
    const struct outgoing_body *body = &message->body;
    if (message->receipt)
        return pass_on_receipt(call, sender);
    if (!body->lease) {
        bool is_dropped = message->references == 1;
        return is_dropped ? report(call, sender, body->error ? body->error : HTTP_ERROR_INTERNAL)
                          : OPERATION_AWAITS_GUEST;
    }
    if (!sender->has_sent_body && !body->error) {
        enum operation_state state = send_body(call, message);
        if (state != OPERATION_DONE)
            return state;
        sender->has_sent_body = true;
    }
    if (!body->error && !body->is_finished && !send_trailers(call, message))
        return OPERATION_AWAITS_GUEST;
    return await_delivery(call, sender);
}

static void release_sender(struct host_operation *operation)
{
    struct sender *sender = CONTAINER_OF(operation, struct sender, operation);
    if (sender->outcome)
        conduit_close_writer(sender->outcome);
    http_message_release(sender->message);
    budget_free(sender);
}

void transfer_outgoing(struct host_call *call, struct http_message *message, struct conduit *future,
                       const struct component_type *future_type)
{
    struct sender *sender = face_alloc(call, sizeof *sender);
    if (sender) {
        *sender = (struct sender){{advance_sender, release_sender}, http_message_retain(message), future, future_type};
        host_spawn(call, &sender->operation);
    } else if (future) {
        conduit_close_writer(future);
    }
}

/* ---- Incoming */

struct receiver {
    struct host_operation operation;
    struct http_lease *lease;
    struct conduit *contents; /* NULL once it has been closed. */
    struct conduit *trailers;
};

/* Its reader may be a sender, which has a message to finish after the guest's last task has ended. */
static enum operation_state await_arrival(const struct conduit *conduit)
{
    return conduit_demand(conduit) ? OPERATION_HOLDS_CALL : OPERATION_AWAITS_WORLD;
}

static enum operation_state advance_receiver(struct host_operation *operation, struct host_call *call)
{
    struct receiver *receiver = CONTAINER_OF(operation, struct receiver, operation);
    struct http_lease *lease = receiver->lease;
    if (receiver->contents) {
        enum operation_state state = pump_to_guest(call, &lease->body, receiver->contents).state;
        /* A guest may await the trailers of an empty body without reading it. */
        if (state == OPERATION_AWAITS_GUEST && lease->body.hooks->check(&lease->body).size)
            return state;
        if (state != OPERATION_DONE)
            return await_arrival(receiver->contents);
        conduit_close_writer(receiver->contents);
        receiver->contents = NULL;
    }
    if (conduit_is_abandoned(receiver->trailers))
        return OPERATION_DONE;
    if (!wasi_stream_is_ready(lease->end.hooks->check(&lease->end)))
        return await_arrival(receiver->trailers);
    struct host_call builder = conduit_builder(call, receiver->trailers);
    future_resolve(&builder, receiver->trailers, http_trailers_result(&builder, lease));
    return OPERATION_DONE;
}

static void release_receiver(struct host_operation *operation)
{
    struct receiver *receiver = CONTAINER_OF(operation, struct receiver, operation);
    if (receiver->contents)
        conduit_close_writer(receiver->contents);
    if (receiver->trailers)
        conduit_close_writer(receiver->trailers);
    lease_release(receiver->lease);
    budget_free(receiver);
}

struct component_value transfer_incoming(struct host_call *call, struct http_lease *lease)
{
    struct receiver *receiver = face_alloc(call, sizeof *receiver);
    if (!receiver)
        return NO_VALUE;
    *receiver = (struct receiver){{advance_receiver, release_receiver}, lease_retain(lease)};
    host_spawn(call, &receiver->operation);
    return pump_open_pair(call, &receiver->contents, &receiver->trailers);
}
