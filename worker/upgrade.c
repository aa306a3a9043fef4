/* UpgradeInstance. The bytes from the old code's `tenure-save` go to the new code's `tenure-load`, in a new instance
 * that then takes the old one's place. It is one transaction. */
#include "worker/upgrade.h"

#include "runtime/component/component.h"
#include "worker/durable_programs.h"
#include "worker/requests.h"
#include "worker/state.h"
#include "worker/transaction.h"
#include "worker/typed/json.h"

#define SAVE_NAME "tenure-save"
#define LOAD_NAME "tenure-load"

/* A core module's pass the bytes by stdout and stdin. */
struct hook {
    const char *name;
    bool loads;
    struct exported_function core;
    const struct component_export *typed; /* NULL in a core module. */
};

struct upgrade {
    struct call call;
    struct program *next; /* After the switch, the old one. */
    struct hook save, load;
    struct component_caller caller;
    struct wasi *old_state; /* A reference, for its arguments and environment. */
    struct buffer bytes;
};

bool upgrade_check_not_reserved(const char *function, struct fault *fault)
{
    const char *name = function + (function[0] == '#'); /* A component's may also be called so. */
    if (strcmp(name, SAVE_NAME) != 0 && strcmp(name, LOAD_NAME) != 0)
        return true;
    return fault_set(fault, FAULT_ARGUMENT, "only an upgrade of an instance may call %s", name);
}

static bool admit(struct job *job, struct bytes body, struct fault *fault)
{
    (void)body;
    struct upgrade *upgrade = (struct upgrade *)job;
    struct call *call = &upgrade->call;
    upgrade->save = (struct hook){SAVE_NAME};
    upgrade->load = (struct hook){LOAD_NAME, .loads = true};
    upgrade->bytes.budget = &job->worker->messages;
    job->max_output = job->worker->settings.memory;
    call_open(call, (struct bytes){0});
    return transaction_admit(call, ((const Tenure__V1__UpgradeInstanceRequest *)job->request)->name, fault);
}

/* ---- The two exports */

static bool is_bytes(const struct component_type *type)
{
    return type && type_is_bytes(type);
}

static bool find_typed(const struct component *component, struct hook *hook, bool *has_right_type)
{
    hook->typed = component_find_export(component, (struct bytes){0}, bytes_of_string(hook->name));
    if (!hook->typed)
        return false;
    const struct component_type *type = hook->typed->type;
    *has_right_type = hook->loads ? type->count == 1 && is_bytes(type->members[0].type) && !type->element
                                  : type->count == 0 && is_bytes(type->element);
    return true;
}

static bool find_core(const struct module *module, struct hook *hook, bool *has_right_type)
{
    bool is_found = module_find_function(module, bytes_of_string(hook->name), &hook->core, NULL);
    *has_right_type = hook->core.parameter_count + hook->core.result_count == 0;
    return is_found;
}

static bool find_hook(const struct program *program, struct hook *hook, struct fault *fault)
{
    const struct component *component = module_component(program->module);
    const char *typed_form = hook->loads ? "be a func(state: list<u8>)" : "be a func() -> list<u8>";
    bool has_right_type;
    if (!(component ? find_typed(component, hook, &has_right_type) : find_core(program->module, hook, &has_right_type)))
        return fault_set(fault, FAULT_PRECONDITION, "the %s version of \"%s\" does not export %s",
                         hook->loads ? "new" : "old", program->label.name, hook->name);
    return has_right_type || fault_set(fault, FAULT_PRECONDITION, "the export %s must %s", hook->name,
                                       component ? typed_form : "have no parameters and no results");
}

static void keep_result(struct component_caller *caller, struct host_call *host, struct component_value result)
{
    struct upgrade *upgrade = CONTAINER_OF(caller, struct upgrade, caller);
    vm_block(host->thread);
    buffer_append(&upgrade->bytes, result.data, result.count);
    vm_unblock(host->thread);
}

static bool call_typed(struct upgrade *upgrade, struct thread *thread, const struct hook *hook, struct fault *fault)
{
    struct component_value argument = value_of_bytes(buffer_bytes(&upgrade->bytes));
    upgrade->caller.returned = hook->loads ? NULL : keep_result;
    stdio_divert(&upgrade->call.stdio, true);
    if (!component_call(thread, upgrade->call.named->instance, hook->typed, &argument, &upgrade->caller, fault))
        return false;
    return !upgrade->bytes.failed || worker_messages_full(fault);
}

static bool call_core(struct upgrade *upgrade, struct thread *thread, const struct hook *hook, struct fault *fault)
{
    struct stdio *stdio = &upgrade->call.stdio;
    stdio->first_input = buffer_bytes(&upgrade->bytes);
    stdio_divert(stdio, hook->loads);
    bool has_returned = vm_call(thread, upgrade->call.named->instance, hook->core.index, NULL, 0, NULL, fault);
    if (!hook->loads)
        upgrade->bytes = stdio_take_stdout(stdio);
    return has_returned;
}

static bool invoke(struct upgrade *upgrade, struct thread *thread, const struct hook *hook, struct fault *fault)
{
    bool has_returned = (hook->typed ? call_typed : call_core)(upgrade, thread, hook, fault);
    return call_check_outcome(thread, has_returned, fault) || fault_prefix(fault, "in %s: ", hook->name);
}

/* ---- The upgrade */

static bool find_programs(struct upgrade *upgrade, struct fault *fault)
{
    struct call *call = &upgrade->call;
    struct module_label current = call->named->label;
    current.digest[0] = '\0';
    upgrade->next = durable_programs_require(&call->job, current, fault);
    if (!upgrade->next || !find_hook(upgrade->next, &upgrade->load, fault))
        return false;
    if (!transaction_find_program(call, fault))
        return false;
    return find_hook(call->program, &upgrade->save, fault);
}

static bool save_old(struct upgrade *upgrade, struct thread *thread, struct fault *fault)
{
    struct call *call = &upgrade->call;
    if (!transaction_wake(call, thread, fault) || !invoke(upgrade, thread, &upgrade->save, fault))
        return false;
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
    return invoke(upgrade, thread, &upgrade->load, fault);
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
    struct upgrade *upgrade = (struct upgrade *)job;
    buffer_free(&upgrade->bytes);
    program_release(upgrade->next);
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
