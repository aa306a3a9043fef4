/* WORKER_HTTP: an incoming request, which a command answers by CGI. */
#include "config/quantity.h"
#include "proto/message.h"
#include "worker/call.h"
#include "worker/cgi.h"
#include "worker/http_exchange.h"
#include "worker/requests.h"
#include "worker/state.h"
#include "worker/transaction.h"
#include "worker/values.h"

#define COMMAND_FUNCTION "_start"

struct http_call {
    struct call call;
    struct http_context context; /* Its strings are in the call's arena. */
    struct http_exchange exchange;
    uint64_t max_message;
    struct callee command;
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

static bool run_command(struct http_call *http, struct thread *thread, struct wasi_strings variables,
                        struct fault *fault)
{
    struct call *call = &http->call;
    struct invocation invocation = {call->program->label.name, .defaults = variables};
    struct instance *instance = call_instantiate(call, thread, invocation, true, fault);
    if (!instance)
        return false;
    bool returned = vm_call(thread, instance, http->command.function.index, NULL, 0, NULL, fault);
    bool succeeded =
        call_check_outcome(thread, returned, fault) || (fault->kind == FAULT_EXIT && vm_exit_code(thread) == 0);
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

static bool prepare_cgi(struct http_call *http, struct fault *fault)
{
    const struct program *program = http->call.program;
    if (!values_find_callee(&http->command, program->module, COMMAND_FUNCTION, 0, fault) ||
        http->command.function.result_count)
        return fault_set(fault, FAULT_ARGUMENT, "module \"%s\" cannot answer HTTP: it is no command",
                         program->label.name);
    return measure_body(http, &http->body_length, fault);
}

/* ---- The job */

static bool serve(struct call *call, struct thread *thread, struct fault *fault)
{
    struct http_call *http = (struct http_call *)call;
    bool succeeded = serve_by_cgi(http, thread, fault);
    /* After a failure, what is unsent of an unfinished response is better lost: the client may still get a 500. */
    if (succeeded || http->exchange.output == HTTP_OUTPUT_BEGUN)
        http->last_parts = http_exchange_take_unsent(&http->exchange);
    return succeeded;
}

static bool check_instance(struct http_call *http, struct fault *fault)
{
    const struct named_instance *named = http->call.named;
    if (!transaction_look_up(&http->call, false, fault) || !named_instance_check_id(named, "", fault))
        return false;
    if (strcmp(named->label.name, http->context.module) != 0)
        return fault_set(fault, FAULT_NOT_FOUND, "instance \"%s\" is not of the route's module, \"%s\"", named->name,
                         http->context.module);
    return fault_set(fault, FAULT_ARGUMENT, "instance \"%s\" cannot answer HTTP: CGI needs a fresh instance",
                     named->name);
}

static bool respond(struct http_call *http, struct fault *fault)
{
    Tenure__V1__ExecuteResponse response = TENURE__V1__EXECUTE_RESPONSE__INIT;
    response.stdout = field_of_bytes(buffer_bytes(&http->last_parts));
    response.usage = &http->call.usage;
    return job_respond(&http->call.job, &response.base, fault);
}

static bool run(struct job *job, struct fault *fault)
{
    struct http_call *http = (struct http_call *)job;
    struct call *call = &http->call;
    if (call->named ? !check_instance(http, fault) : !program_check(call->program, fault))
        return false;
    if (!prepare_cgi(http, fault)) {
        stdio_finish(&call->stdio);
        return false;
    }
    return call_run(call, serve, fault) ? respond(http, fault) : false;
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
