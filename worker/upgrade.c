/* UpgradeInstance. What the old code's `tenure-save` writes to stdout is the stdin of the new code's `tenure-load`, in
 * a new instance that then takes the old one's place. It is one transaction. */
#include "worker/upgrade.h"

#include "worker/durable_programs.h"
#include "worker/requests.h"
#include "worker/state.h"
#include "worker/transaction.h"

#define SAVE_NAME "tenure-save"
#define LOAD_NAME "tenure-load"

struct upgrade {
    struct call call;
    struct program *next; /* After the switch, the old one. */
    struct exported_function save, load;
    struct wasi *old_state; /* A reference, for its arguments and environment. */
    struct buffer bytes;
};

bool upgrade_check_not_reserved(const char *function, struct fault *fault)
{
    if (strcmp(function, SAVE_NAME) != 0 && strcmp(function, LOAD_NAME) != 0)
        return true;
    return fault_set(fault, FAULT_ARGUMENT, "only an upgrade of an instance may call %s", function);
}

static bool admit(struct job *job, struct bytes body, struct fault *fault)
{
    (void)body;
    struct call *call = (struct call *)job;
    job->max_output = job->worker->settings.memory;
    call_open(call, (struct bytes){0});
    return transaction_admit(call, ((const Tenure__V1__UpgradeInstanceRequest *)job->request)->name, fault);
}

static bool find_export(const struct program *program, const char *which, const char *name,
                        struct exported_function *function, struct fault *fault)
{
    if (!module_find_function(program->module, bytes_of_string(name), function, NULL))
        return fault_set(fault, FAULT_PRECONDITION, "the %s version of \"%s\" does not export %s", which,
                         program->label.name, name);
    if (function->parameter_count + function->result_count)
        return fault_set(fault, FAULT_PRECONDITION, "the export %s must have no parameters and no results", name);
    return true;
}

static bool find_programs(struct upgrade *upgrade, struct fault *fault)
{
    struct call *call = &upgrade->call;
    struct module_label current = call->named->label;
    current.digest[0] = '\0';
    upgrade->next = durable_programs_require(&call->job, current, fault);
    if (!upgrade->next || !find_export(upgrade->next, "new", LOAD_NAME, &upgrade->load, fault))
        return false;
    if (!transaction_find_program(call, fault))
        return false;
    return find_export(call->program, "old", SAVE_NAME, &upgrade->save, fault);
}

static bool invoke(struct call *call, struct thread *thread, struct exported_function function, const char *name,
                   struct fault *fault)
{
    bool returned = vm_call(thread, call->named->instance, function.index, NULL, 0, NULL, fault);
    return call_check_outcome(thread, returned, fault) || fault_prefix(fault, "in %s: ", name);
}

static bool save_old(struct upgrade *upgrade, struct thread *thread, struct fault *fault)
{
    struct call *call = &upgrade->call;
    if (!transaction_wake(call, thread, fault) || !invoke(call, thread, upgrade->save, SAVE_NAME, fault))
        return false;
    upgrade->bytes = stdio_take_stdout(&call->stdio);
    upgrade->old_state = call->named->wasi;
    host_state_retain(upgrade->old_state);
    named_instance_clear(call->named, thread);
    return true;
}

static bool load_new(struct upgrade *upgrade, struct thread *thread, struct fault *fault)
{
    struct call *call = &upgrade->call;
    struct program *old = call->program;
    call->program = upgrade->next;
    upgrade->next = old;
    if (!transaction_instantiate(call, thread, (struct invocation){.model = upgrade->old_state}, true, fault))
        return false;
    call->stdio.first_input = buffer_bytes(&upgrade->bytes);
    stdio_divert(&call->stdio, true);
    return invoke(call, thread, upgrade->load, LOAD_NAME, fault);
}

static bool move_state(struct call *call, struct thread *thread, struct fault *fault)
{
    struct upgrade *upgrade = (struct upgrade *)call;
    if (!save_old(upgrade, thread, fault))
        return false;
    bool is_loaded = load_new(upgrade, thread, fault);
    upgrade->old_state->state.release(&upgrade->old_state->state);
    buffer_free(&upgrade->bytes);
    return is_loaded ? transaction_save(call, thread, fault) : false;
}

static bool run(struct job *job, struct fault *fault)
{
    struct call *call = (struct call *)job;
    if (!transaction_look_up(call, true, fault) || !named_instance_check_id(call->named, "", fault))
        return false;
    if (call->named->is_volatile)
        return fault_set(fault, FAULT_PRECONDITION,
                         "the instance \"%s\" is volatile, so an upgrade could not be undone", call->named->name);
    if (!find_programs((struct upgrade *)job, fault))
        return false;
    if (!call_run(call, move_state, fault))
        return transaction_abort(call);
    return transaction_commit_instance(call, "", fault);
}

static void release(struct job *job)
{
    program_release(((struct upgrade *)job)->next);
    transaction_release(job);
}

const struct job_type upgrade_instance_job = {
    .request = &tenure__v1__upgrade_instance_request__descriptor,
    .size = sizeof(struct upgrade),
    .is_call = true,
    .admit = admit,
    .run = run,
    .settle = transaction_settle,
    .release = release,
};
