/* WORKER_HTTP: an incoming request, which a component's handler answers, or else a command by CGI. */
#include "config/quantity.h"
#include "proto/message.h"
#include "runtime/world/world.h"
#include "worker/call.h"
#include "worker/cgi.h"
#include "worker/http_exchange.h"
#include "worker/requests.h"
#include "worker/state.h"
#include "worker/transaction.h"
#include "worker/typed/typed_call.h"
#include "worker/values.h"

#define COMMAND_FUNCTION "_start"

struct http_call {
    struct call call;
    struct http_context context; /* Its strings are in the call's arena. */
    struct http_exchange exchange;
    uint64_t max_message;
    const struct component_export *handler;
    bool keeps_changes;                   /* Of a named instance. */
    struct callee command;                /* Without a handler: that of a core module, */
    struct typed_call *component_command; /* or of a component. */
    uint64_t body_length;
    struct buffer last_parts; /* Of the response. */
};

/* ---- Admission */

static bool take_context(struct http_call *http, struct bytes *body, struct fault *fault)
{
    struct bytes encoded = *body;
    if (!http_context_take(body, &http->context))
        return fault_set(fault, FAULT_INTERNAL, "the daemon sent a malformed HTTP request");
    encoded.size -= body->size;
    encoded.data = arena_copy(&http->call.arena, encoded.data, encoded.size);
    return encoded.data ? http_context_take(&encoded, &http->context) : worker_messages_full(fault);
}

static bool admit(struct job *job, struct bytes body, struct fault *fault)
{
    struct http_call *http = (struct http_call *)job;
    struct call *call = &http->call;
    call_open(call, (struct bytes){0});
    if (!take_context(http, &body, fault))
        return false;
    http_exchange_attach(&http->exchange, &call->stdio.pipes, body);
    if (http->exchange.incoming.error || !http->exchange.incoming.has_head)
        return worker_messages_full(fault);
    call->stdio.wasi.http = &http->exchange.wasi;
    http->max_message = job->worker->settings.max_message;
    job->outlives_client = http->exchange.holds_end = *http->context.instance;
    if (*http->context.instance)
        return transaction_admit(call, http->context.instance, fault);
    call->program = programs_require(job, fault);
    return call->program;
}

/* ---- CGI */

/* A command is told the length of the body before it starts. */
static bool measure_body(struct http_call *http, uint64_t *length, struct fault *fault)
{
    struct wasi_http_exchange *exchange = &http->exchange.wasi;
    int64_t declared = http->exchange.incoming.head.content_length;
    *length =
        declared != HTTP_NO_LENGTH ? (uint64_t)declared : http_exchange_gather(&http->exchange, http->max_message);
    if (declared != HTTP_NO_LENGTH)
        return true;
    if (*length > http->max_message) {
        exchange->hooks->fail(exchange, HTTP_ERROR_REQUEST_BODY_SIZE);
        return fault_set(fault, FAULT_LIMIT,
                         "for CGI, a body without a content-length must fit the `max_message` of %s",
                         quantity_format(QUANTITY_SIZE, http->max_message).text);
    }
    struct wasi_http_arrival arrival = exchange->hooks->check(exchange);
    if (arrival.is_whole)
        return true;
    if (http->call.job.stop)
        return job_describe_stop(&http->call.job, fault);
    return arrival.error == HTTP_ERROR_INTERNAL ? worker_messages_full(fault)
                                                : fault_set(fault, FAULT_CANCELLED, "the request's body was cut off");
}

static bool has_exited_well(const struct thread *thread, const struct fault *fault)
{
    return fault->kind == FAULT_EXIT && vm_exit_code(thread) == 0;
}

static bool run_command(struct http_call *http, struct thread *thread, struct wasi_strings variables,
                        struct fault *fault)
{
    struct call *call = &http->call;
    struct invocation invocation = {call->program->label.name, .defaults = variables};
    struct instance *instance = call_instantiate(call, thread, invocation, true, fault);
    if (!instance)
        return false;
    bool returned = http->component_command
                        ? typed_call_invoke(http->component_command, thread, instance, fault)
                        : vm_call(thread, instance, http->command.function.index, NULL, 0, NULL, fault);
    bool succeeded = call_check_outcome(thread, returned, fault) || has_exited_well(thread, fault);
    instance_release(thread, instance);
    return succeeded;
}

static bool serve_by_cgi(struct http_call *http, struct thread *thread, struct fault *fault)
{
    struct buffer variables = {.budget = &http->call.job.worker->messages};
    uint32_t count = cgi_append_variables(&variables, &http->context, &http->exchange.incoming.head, http->body_length);
    struct cgi_output output;
    cgi_output_open(&output, &http->exchange.wasi, variables.budget);
    stdio_redirect(&http->call.stdio, &http->exchange.wasi.input, &output.stream);
    bool succeeded = variables.failed
                         ? worker_messages_full(fault)
                         : run_command(http, thread, (struct wasi_strings){buffer_bytes(&variables), count}, fault);
    if (!cgi_output_check(&output, fault))
        succeeded = false;
    if (succeeded)
        succeeded = cgi_output_finish(&output, fault);
    cgi_output_close(&output);
    buffer_free(&variables);
    return succeeded;
}

static bool find_command(struct http_call *http, struct fault *fault)
{
    static const Tenure__V1__ExecuteRequest default_function = TENURE__V1__EXECUTE_REQUEST__INIT;
    struct module *module = http->call.program->module;
    if (!module_component(module))
        return values_find_callee(&http->command, module, COMMAND_FUNCTION, 0, fault) &&
               !http->command.function.result_count;
    http->component_command =
        typed_call_prepare(&http->call.arena, module_component(module), &default_function, 0, fault);
    return http->component_command;
}

static bool prepare_cgi(struct http_call *http, struct fault *fault)
{
    const struct program *program = http->call.program;
    if (http->call.named)
        return fault_set(fault, FAULT_ARGUMENT, "instance \"%s\" cannot answer HTTP: CGI needs a fresh instance",
                         http->call.named->name);
    if (!find_command(http, fault))
        return fault_set(fault, FAULT_ARGUMENT, "module \"%s\" cannot answer HTTP: it is no command%s",
                         program->label.name,
                         module_component(program->module) ? ", and has no wasi:http handler" : "");
    return measure_body(http, &http->body_length, fault);
}

/* ---- Handlers */

static bool serve_fresh(struct http_call *http, struct thread *thread, struct fault *fault)
{
    struct call *call = &http->call;
    struct instance *instance =
        call_instantiate(call, thread, (struct invocation){call->program->label.name}, true, fault);
    if (!instance)
        return false;
    bool returned = world_serve(thread, instance, http->handler, fault);
    bool succeeded = call_check_outcome(thread, returned, fault) ||
                     (has_exited_well(thread, fault) && http->exchange.output == HTTP_OUTPUT_FINISHED);
    instance_release(thread, instance);
    return succeeded;
}

/* A handler that answers with an error has returned, so it keeps its changes too. One that has had only part of its
 * request keeps none, whatever it made of that. After an exit with code 0, the instance is stopped with what it had. */
static bool serve_named(struct http_call *http, struct thread *thread, struct fault *fault)
{
    struct call *call = &http->call;
    if (!transaction_wake(call, thread, fault))
        return false;
    call->has_run = true;
    bool succeeded = world_serve(thread, call->named->instance, http->handler, fault);
    bool has_returned = call_check_outcome(thread, succeeded || fault->kind == FAULT_EXCEPTION, fault);
    bool has_exited = !has_returned && has_exited_well(thread, fault);
    call->stops_instance = !has_returned;
    if ((has_returned || has_exited) && http->exchange.wasi.hooks->check(&http->exchange.wasi).error)
        return fault_set(fault, FAULT_CANCELLED, "the request's body was cut off");
    http->keeps_changes = has_returned ? transaction_save(call, thread, fault) : has_exited;
    if (call->stops_instance && call->named->is_volatile)
        named_instance_clear(call->named, thread);
    return has_exited ? http->exchange.output == HTTP_OUTPUT_FINISHED : succeeded && http->keeps_changes;
}

/* ---- The job */

static bool serve(struct call *call, struct thread *thread, struct fault *fault)
{
    struct http_call *http = (struct http_call *)call;
    bool succeeded = call->named     ? serve_named(http, thread, fault)
                     : http->handler ? serve_fresh(http, thread, fault)
                                     : serve_by_cgi(http, thread, fault);
    /* After a failure, what is unsent of an unfinished response is better lost: the client may still get a 500. */
    if (succeeded || http->exchange.output == HTTP_OUTPUT_BEGUN)
        http->last_parts = http_exchange_take_unsent(&http->exchange);
    return succeeded;
}

static bool respond(struct http_call *http, struct fault *fault)
{
    Tenure__V1__ExecuteResponse response = TENURE__V1__EXECUTE_RESPONSE__INIT;
    response.stdout = field_of_bytes(buffer_bytes(&http->last_parts));
    response.usage = &http->call.usage;
    return job_respond(&http->call.job, &response.base, fault);
}

static bool call_program(struct http_call *http, struct fault *fault)
{
    struct call *call = &http->call;
    const struct component *component = module_component(call->program->module);
    http->handler = component ? world_find_handler(component) : NULL;
    if (!http->handler && !prepare_cgi(http, fault)) {
        stdio_finish(&call->stdio);
        return false;
    }
    if (!call_run(call, serve, fault))
        return false;
    bool has_responded = respond(http, fault);
    http->keeps_changes &= has_responded;
    return has_responded;
}

static bool find_instance(struct http_call *http, struct fault *fault)
{
    const struct named_instance *named = http->call.named;
    if (!transaction_look_up(&http->call, true, fault) || !named_instance_check_id(named, "", fault))
        return false;
    if (strcmp(named->label.name, http->context.module) != 0)
        return fault_set(fault, FAULT_NOT_FOUND, "instance \"%s\" is not of the route's module, \"%s\"", named->name,
                         http->context.module);
    return named_instance_check_running(named, fault) ? transaction_find_program(&http->call, fault) : false;
}

/* A volatile instance cannot go back, so a failure stops it instead. */
static bool conclude(struct http_call *http, bool succeeded, struct fault *fault)
{
    struct call *call = &http->call;
    char reason[2 * STOP_TEXT_SIZE];
    if (!http->keeps_changes && !call->named->is_volatile)
        return call->has_run ? transaction_abort(call) : false;
    if (call->stops_instance)
        call_describe_stop(call, "handle", succeeded ? NULL : fault, reason);
    struct commit_options options = {.stopped = call->stops_instance ? reason : NULL};
    return transaction_commit(call, options, fault) && succeeded;
}

static bool run(struct job *job, struct fault *fault)
{
    struct http_call *http = (struct http_call *)job;
    if (!http->call.named)
        return program_check(http->call.program, fault) ? call_program(http, fault) : false;
    return find_instance(http, fault) ? conclude(http, call_program(http, fault), fault) : false;
}

static void release(struct job *job)
{
    struct http_call *http = (struct http_call *)job;
    buffer_free(&http->last_parts);
    http_exchange_free(&http->exchange);
    transaction_release(job);
}

const struct job_type http_job = {
    .size = sizeof(struct http_call),
    .is_call = true,
    .admit = admit,
    .run = run,
    .settle = transaction_settle,
    .release = release,
};
