/* Execute and ExecuteStream, on a fresh instance or a named one. */
#include "config/quantity.h"
#include "proto/message.h"
#include "worker/kept_replies.h"
#include "worker/requests.h"
#include "worker/state.h"
#include "worker/transaction.h"
#include "worker/typed/typed_call.h"
#include "worker/upgrade.h"
#include "worker/values.h"

#define DEFAULT_FUNCTION "_start"

/* As many arguments and results as need no allocation. */
enum { FEW_VALUES = 8 };

struct call_files {
    uint64_t size;
    struct folders *folders;
    struct pipe pipe;      /* If the call streams. */
    struct buffer changes; /* If it does not. */
};

struct execution {
    struct call call;
    struct callee callee;     /* Of a component, only the name is set. */
    struct typed_call *typed; /* NULL for a core module. */
    struct value *arguments, *results;
    struct value few_values[FEW_VALUES];
    struct call_files *files; /* NULL unless the request has any. */
    bool keeps_changes;       /* Of a named instance. */
};

static bool open_files(struct execution *execution, uint64_t size, struct fault *fault)
{
    struct call *call = &execution->call;
    struct call_files *files = execution->files = ARENA_NEW(&call->arena, struct call_files);
    if (!files)
        return fault_out_of_memory(fault);
    files->size = size;
    files->changes.budget = call->arena.budget;
    if (call->stdio.is_stream)
        pipe_attach(&files->pipe, &call->stdio.pipes, STREAM_FILES);
    return true;
}

static struct pipe *files_pipe(const struct execution *execution)
{
    return execution->call.stdio.is_stream ? &execution->files->pipe : NULL;
}

/* What is known at once of a volatile instance is said at once. */
static bool admit_named(struct call *call, struct fault *fault)
{
    const Tenure__V1__ExecuteRequest *request = call->job.request;
    call->job.outlives_client = true;
    if (request->module[0] && !transaction_admit_module(call, false, fault))
        return false;
    if (!transaction_admit(call, request->instance, fault))
        return false;
    if (!named_instance_is_surely_volatile(call->named))
        return true;
    return named_instance_check_id(call->named, request->instance_id, fault) &&
           named_instance_check_running(call->named, fault);
}

static bool admit(struct job *job, struct bytes body, struct fault *fault)
{
    (void)body;
    struct call *call = (struct call *)job;
    const Tenure__V1__ExecuteRequest *request = job->request;
    call_open(call, bytes_of_field(request->stdin));
    if (!request->module[0] && !request->instance[0])
        return fault_set(fault, FAULT_ARGUMENT, "a call names either a module or an instance");
    if (!kept_replies_check_request(job, fault) || !upgrade_check_not_reserved(request->function, fault))
        return false;
    if (request->module[0] && request->instance_id[0])
        return fault_set(fault, FAULT_ARGUMENT, "instance_id goes with an instance, not with a module");
    if (request->instance[0] && (request->n_argv || request->n_env))
        return fault_set(fault, FAULT_ARGUMENT,
                         "a call of a named instance takes no %s: give it when the instance is created",
                         request->n_argv ? "argv" : "env");
    uint64_t files_size = request->files_size ? request->files_size : request->files.len;
    if (request->instance[0] && files_size)
        return fault_set(fault, FAULT_ARGUMENT, "a call of a named instance takes no files: it has its module's");
    if (files_size && !open_files((struct execution *)job, files_size, fault))
        return false;
    if (request->instance[0])
        return admit_named(call, fault);
    call->program = programs_require(job, fault);
    return call->program;
}

static bool import_arguments(struct execution *execution, struct thread *thread, struct fault *fault)
{
    const Tenure__V1__ExecuteRequest *request = execution->call.job.request;
    if (execution->typed)
        return true;
    struct exported_function function = execution->callee.function;
    uint32_t count = function.parameter_count + function.result_count;
    execution->arguments =
        count <= FEW_VALUES ? execution->few_values : ARENA_ARRAY(&execution->call.arena, struct value, count);
    if (!execution->arguments)
        return fault_out_of_memory(fault);
    execution->results = execution->arguments + function.parameter_count;
    for (uint32_t i = 0; i < function.parameter_count; i++)
        if (!values_import(thread, &execution->callee, i, request->args[i], &execution->arguments[i], fault))
            return false;
    return true;
}

/* Encoded messages of one type can be joined, and the rest of the response follows later. `size` is that of the output
 * and the results so far. */
static bool add_result(struct call *call, Tenure__V1__Value *value, uint64_t *size, struct fault *fault)
{
    *size += value->kind_case == TENURE__V1__VALUE__KIND_DATA ? value->data.len : 0;
    *size += value->kind_case == TENURE__V1__VALUE__KIND_JSON ? strlen(value->json) : 0;
    if (*size > call->job.max_output)
        return fault_set(fault, FAULT_LIMIT, "the results and output are larger than the `max_output` of %s",
                         quantity_format(QUANTITY_SIZE, call->job.max_output).text);
    Tenure__V1__ExecuteResponse part = TENURE__V1__EXECUTE_RESPONSE__INIT;
    part.results = &value;
    part.n_results = 1;
    return job_respond(&call->job, &part.base, fault);
}

/* Results may lie in the heap, so they are encoded while the thread is managed. */
static bool encode_results(struct execution *execution, struct fault *fault)
{
    struct call *call = &execution->call;
    Tenure__V1__Value value;
    uint64_t size = stdio_unsent_size(&call->stdio);
    if (execution->typed && typed_call_has_result(execution->typed))
        return typed_call_result(execution->typed, &value, fault) && add_result(call, &value, &size, fault);
    for (uint32_t i = 0; i < execution->callee.function.result_count; i++) {
        if (!values_export(&execution->callee, i, &execution->results[i], &value, fault))
            return false;
        if (!add_result(call, &value, &size, fault))
            return false;
    }
    return true;
}

static bool invoke(struct execution *execution, struct thread *thread, struct instance *instance, struct fault *fault)
{
    struct call *call = &execution->call;
    struct exported_function function = execution->callee.function;
    call->has_run = true;
    bool returned = execution->typed ? typed_call_invoke(execution->typed, thread, instance, fault)
                                     : vm_call(thread, instance, function.index, execution->arguments,
                                               function.parameter_count, execution->results, fault);
    if (call_check_outcome(thread, returned, fault))
        return encode_results(execution, fault);
    /* A component cannot be entered again after any failure. */
    call->stops_instance = execution->typed || (fault->kind != FAULT_EXCEPTION && fault->kind != FAULT_ARGUMENT);
    return fault->kind == FAULT_EXIT && vm_exit_code(thread) == 0;
}

static bool calls_initializer(const struct execution *execution)
{
    return execution->callee.function.index == execution->call.program->initializer;
}

static bool execute_named(struct call *call, struct thread *thread, struct fault *fault)
{
    struct execution *execution = (struct execution *)call;
    if (call->transaction->is_new) {
        if (!transaction_instantiate(call, thread, (struct invocation){0}, !calls_initializer(execution), fault))
            return false;
    } else if (!transaction_wake(call, thread, fault)) {
        return false;
    }
    if (!import_arguments(execution, thread, fault))
        return false;
    bool succeeded = invoke(execution, thread, call->named->instance, fault);
    if (call->stops_instance && call->named->is_volatile)
        named_instance_clear(call->named, thread);
    return succeeded;
}

/* A return and a core module's uncaught exception keep their changes. After an exit the guest cannot go on, so its
 * instance keeps what it had before, if it had anything. */
static bool save_changes(struct execution *execution, struct thread *thread, bool succeeded, struct fault *fault)
{
    struct call *call = &execution->call;
    if (!succeeded && (fault->kind != FAULT_EXCEPTION || !call->has_run || call->stops_instance))
        return false;
    /* The guest may have thrown for the very reason that the call was stopped. */
    if (!succeeded && !call->named->is_volatile && !call_check_outcome(thread, true, fault))
        return false;
    struct fault failure;
    execution->keeps_changes =
        (call->stops_instance && !call->transaction->is_new) || transaction_save(call, thread, &failure);
    if (!execution->keeps_changes)
        *fault = failure;
    return succeeded && execution->keeps_changes;
}

static bool execute_fresh(struct call *call, struct thread *thread, struct fault *fault)
{
    struct execution *execution = (struct execution *)call;
    if (!import_arguments(execution, thread, fault))
        return false;
    const Tenure__V1__ExecuteRequest *request = call->job.request;
    /* Only a command flushes its output by itself, as it exits. On a terminal, libc does so after each line. */
    bool is_command = strcmp(execution->callee.name, DEFAULT_FUNCTION) == 0;
    struct invocation invocation = {call->program->label.name,
                                    request->argv,
                                    request->n_argv,
                                    request->env,
                                    request->n_env,
                                    .stdout_is_terminal = !is_command,
                                    .images[1] = execution->files ? &execution->files->folders->image : NULL};
    struct instance *instance = call_instantiate(call, thread, invocation, !calls_initializer(execution), fault);
    if (!instance)
        return false;
    bool succeeded = invoke(execution, thread, instance, fault);
    instance_release(thread, instance);
    return succeeded;
}

/* Whatever the guest made of a read that failed, the cause was that its client had gone. */
static bool fail_for_cut_stdin(bool succeeded, struct fault *fault)
{
    if (succeeded)
        return fault_set(fault, FAULT_CANCELLED, "stdin was cut off");
    if (fault->kind != FAULT_TRAP && fault->kind != FAULT_EXCEPTION && fault->kind != FAULT_EXIT)
        return false;
    fault->kind = FAULT_CANCELLED;
    return fault_prefix(fault, "stdin was cut off, and then: ");
}

static bool receive_files(struct execution *execution, struct fault *fault)
{
    struct job *job = &execution->call.job;
    struct call_files *files = execution->files;
    const Tenure__V1__ExecuteRequest *request = job->request;
    files->folders = folders_receive(job, bytes_of_field(request->files), files_pipe(execution), files->size, fault);
    if (!files->folders)
        return false;
    const struct folders *stored = execution->call.program->files;
    return !stored || image_check_beside(&files->folders->image, &stored->image, fault);
}

/* The guest has returned or exited. A failure here takes the place of its outcome. */
static bool return_changes(struct execution *execution, bool succeeded, struct fault *fault)
{
    struct call *call = &execution->call;
    struct call_files *files = execution->files;
    uint64_t used = call->job.answer.size + stdio_unsent_size(&call->stdio), limit = call->job.max_output;
    struct change_sink sink = {&call->job, files_pipe(execution), &files->changes, limit - MIN(limit, used)};
    if (!folders_write_changes(call->kept_state, files->folders->image.mount_count, sink, fault))
        return false;
    if (!succeeded && files->changes.size)
        fault_prefix(fault, "only ExecuteStream delivers changes to files after this: ");
    return succeeded;
}

static bool finish_files(struct execution *execution, bool succeeded, struct fault *fault)
{
    struct wasi *kept = execution->call.kept_state;
    if (kept && (succeeded || fault->kind == FAULT_EXIT))
        succeeded = return_changes(execution, succeeded, fault);
    if (kept)
        kept->state.release(&kept->state);
    folders_free(execution->files->folders);
    return succeeded;
}

static bool execute(struct call *call, struct thread *thread, struct fault *fault)
{
    struct execution *execution = (struct execution *)call;
    bool succeeded = execution->files ? receive_files(execution, fault) : true;
    if (succeeded)
        succeeded = call->named ? execute_named(call, thread, fault) : execute_fresh(call, thread, fault);
    if (call->stdio.input_was_cut)
        succeeded = fail_for_cut_stdin(succeeded, fault);
    if (execution->files)
        succeeded = finish_files(execution, succeeded, fault);
    if (call->named)
        succeeded = save_changes(execution, thread, succeeded, fault);
    if (!succeeded)
        call->details.stdout = field_of_bytes(stdio_unsent_stdout(&call->stdio));
    return succeeded;
}

static bool respond(struct call *call, struct fault *fault)
{
    Tenure__V1__ExecuteResponse response = TENURE__V1__EXECUTE_RESPONSE__INIT;
    response.stdout = field_of_bytes(stdio_unsent_stdout(&call->stdio));
    response.stderr = field_of_bytes(stdio_unsent_stderr(&call->stdio));
    const struct call_files *files = ((struct execution *)call)->files;
    if (files)
        response.file_changes = field_of_bytes(buffer_bytes(&files->changes));
    response.digest = call->program->label.digest;
    response.usage = &call->usage;
    return job_respond(&call->job, &response.base, fault);
}

static bool find_callee(struct execution *execution, struct fault *fault)
{
    struct call *call = &execution->call;
    const Tenure__V1__ExecuteRequest *request = call->job.request;
    const struct component *component = module_component(call->program->module);
    const char *function = request->function[0] ? request->function : DEFAULT_FUNCTION;
    if (!component)
        return values_find_callee(&execution->callee, call->program->module, function, request->n_args, fault);
    execution->callee.name = function;
    execution->typed = typed_call_prepare(&call->arena, component, request, call->job.max_output, fault);
    return execution->typed;
}

static bool call_function(struct execution *execution, struct fault *fault)
{
    struct call *call = &execution->call;
    if (!find_callee(execution, fault))
        return false;
    if (!call_run(call, execute, fault))
        return false;
    bool has_responded = respond(call, fault);
    execution->keeps_changes &= has_responded;
    return has_responded;
}

/* ---- On a named instance */

static bool commit(struct execution *execution, bool succeeded, struct fault *fault)
{
    struct call *call = &execution->call;
    const char *key = ((const Tenure__V1__ExecuteRequest *)call->job.request)->idempotency_key;
    struct buffer reply = {.budget = call->arena.budget};
    char reason[2 * STOP_TEXT_SIZE];
    if (call->stops_instance)
        call_describe_stop(call, execution->callee.name, succeeded ? NULL : fault, reason);
    if (key[0])
        kept_replies_encode(call, succeeded ? NULL : fault, &reply);
    call->transaction->record.failed |= reply.failed;
    struct commit_options options = {key, buffer_bytes(&reply), call->stops_instance ? reason : NULL};
    bool is_committed = transaction_commit(call, options, fault);
    buffer_free(&reply);
    return is_committed && succeeded;
}

/* A volatile instance cannot go back, so a failure stops it instead. */
static bool conclude(struct execution *execution, bool succeeded, struct fault *fault)
{
    struct call *call = &execution->call;
    bool is_new = call->transaction->is_new;
    if (execution->keeps_changes || (call->named->is_volatile && !is_new))
        return commit(execution, succeeded, fault);
    return call->has_run || is_new ? transaction_abort(call) : false;
}

static bool check_instance(struct call *call, struct fault *fault)
{
    const Tenure__V1__ExecuteRequest *request = call->job.request;
    const struct named_instance *named = call->named;
    if (request->idempotency_key[0] && (named->exists ? named->is_volatile : call->transaction->is_volatile))
        return fault_set(fault, FAULT_PRECONDITION, "idempotency_key needs a durable instance");
    if (!request->module[0])
        return named_instance_check_id(named, request->instance_id, fault);
    if (named->exists && strcmp(named->label.name, request->module) != 0)
        return fault_set(fault, FAULT_PRECONDITION, "the instance \"%s\" is of the module \"%s\", not \"%.100s\"",
                         named->name, named->label.name, request->module);
    return true;
}

static bool find_program(struct call *call, struct fault *fault)
{
    if (!call->named->exists)
        return transaction_prepare_new(call, 0, fault);
    return named_instance_check_running(call->named, fault) ? transaction_find_program(call, fault) : false;
}

static bool run_named(struct execution *execution, struct fault *fault)
{
    struct call *call = &execution->call;
    const Tenure__V1__ExecuteRequest *request = call->job.request;
    if (!transaction_look_up(call, true, fault) || !check_instance(call, fault))
        return false;
    if (request->idempotency_key[0] && call->named->exists) {
        bool is_found, succeeded = kept_replies_replay(call, &is_found, fault);
        if (is_found || !succeeded)
            return succeeded;
    }
    if (!find_program(call, fault))
        return false;
    return conclude(execution, call_function(execution, fault), fault);
}

static bool run(struct job *job, struct fault *fault)
{
    struct execution *execution = (struct execution *)job;
    if (execution->call.named)
        return run_named(execution, fault);
    return program_check(execution->call.program, fault) ? call_function(execution, fault) : false;
}

static void release(struct job *job)
{
    struct execution *execution = (struct execution *)job;
    if (execution->files) {
        pipe_free(&execution->files->pipe);
        buffer_free(&execution->files->changes);
    }
    if (execution->typed)
        buffer_free(&execution->typed->result);
    transaction_release(job);
}

const struct job_type execute_job = {
    .request = &tenure__v1__execute_request__descriptor,
    .size = sizeof(struct execution),
    .is_call = true,
    .admit = admit,
    .run = run,
    .settle = transaction_settle,
    .release = release,
};
