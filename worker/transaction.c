#include "worker/transaction.h"

#include "base/text.h"
#include "proto/message.h"
#include "runtime/wasi/saving.h"
#include "worker/commits.h"
#include "worker/durable_programs.h"
#include "worker/epoch.h"
#include "worker/eviction.h"
#include "worker/scheduler.h"
#include "worker/state.h"

#include <sys/random.h>

/* ---- Admission */

static bool open_transaction(struct call *call, struct fault *fault)
{
    struct worker *worker = call->job.worker;
    if (call->transaction)
        return true;
    struct transaction *transaction = call->transaction = budget_alloc(&worker->messages, sizeof *transaction);
    if (!transaction)
        return worker_messages_full(fault);
    transaction->record.budget = &worker->messages;
    return true;
}

bool transaction_admit_module(struct call *call, bool is_volatile, struct fault *fault)
{
    if (!open_transaction(call, fault) || !programs_find_label(&call->job, &call->transaction->wanted, fault))
        return false;
    call->transaction->is_volatile = is_volatile || !call->job.worker->store.is_open;
    if (!call->transaction->is_volatile)
        return true;
    call->program = programs_require(&call->job, fault);
    return call->program;
}

bool transaction_admit(struct call *call, const char *name, struct fault *fault)
{
    if (!open_transaction(call, fault))
        return false;
    call->named = instances_join(&call->job, name, fault);
    if (call->named)
        call->transaction->arrival = ++call->named->epoch.arrivals;
    return call->named;
}

/* ---- Finding the instance */

static void describe(struct named_instance *named, const State__Instance *stored)
{
    TEXT_COPY(named->id, stored->id);
    TEXT_COPY(named->label.name, stored->module);
    TEXT_COPY(named->label.digest, stored->digest);
    TEXT_COPY(named->stopped, stored->stopped);
    named->created_unix_ms = stored->created_unix_ms;
    named->idle_timeout_ms = stored->idle_timeout_ms;
    named->calls = stored->calls;
    named->sequence = stored->sequence;
}

/* What was refused for its size may well fit as an image, if the call removed something. */
static bool outwait_commits(struct call *call, struct fault *fault)
{
    struct named_instance *named = call->named;
    worker_lock(call->job.worker);
    bool has_waited = commits_await(&call->job, named, fault);
    if (has_waited) {
        call->transaction->prefers_image = named->failure_kind == FAULT_LIMIT;
        named->failure_kind = FAULT_NONE;
    }
    worker_unlock(call->job.worker);
    return has_waited;
}

static bool read_stored(struct call *call, bool with_state, struct fault *fault)
{
    struct named_instance *named = call->named;
    State__Read head = STATE__READ__INIT;
    head.name = named->name;
    head.without_state = !with_state;
    struct store_answer answer;
    if (!outwait_commits(call, fault) || !store_ask(&call->job, STORE_REQUEST(READ, read, &head), &answer, fault))
        return false;
    worker_lock(call->job.worker);
    named->exists = answer.head->n_instances > 0;
    if (named->exists)
        describe(named, answer.head->instances[0]);
    named->epoch.is_shared = answer.head->is_shared;
    bool has_epoch =
        epoch_begin(&named->epoch, named->exists ? answer.head->instances[0]->epoch : 0, named->sequence, fault);
    worker_unlock(call->job.worker);
    call->transaction->stored_count = answer.head->instance_count;
    call->transaction->state = answer.data;
    answer.data = (struct buffer){0};
    store_answer_free(&answer);
    return has_epoch;
}

static void count_rollback(const struct call *call)
{
    counter_add(&call->job.worker->shared->counters.rollbacks, 1);
}

static bool drop_if_stale(struct call *call, struct fault *fault)
{
    bool is_current;
    if (!epoch_confirm(&call->job, call->named, call->transaction->arrival, &is_current, fault))
        return false;
    if (!is_current)
        named_instance_clear(call->named, NULL);
    return true;
}

bool transaction_look_up(struct call *call, bool with_state, struct fault *fault)
{
    struct worker *worker = call->job.worker;
    struct named_instance *named = call->named;
    if (named->is_volatile || !worker->store.is_open)
        return true;
    if (!call->transaction->held)
        call->transaction->held = held_answer_new(worker);
    if (!call->transaction->held)
        return worker_messages_full(fault);
    worker_lock(worker);
    bool has_failed = named->failure_kind != FAULT_NONE;
    worker_unlock(worker);
    if (named->instance && has_failed)
        count_rollback(call);
    if (named->instance && (has_failed || instance_needs_restoring(named->instance)))
        named_instance_clear(named, NULL);
    if (named->instance && named->epoch.is_shared && !drop_if_stale(call, fault))
        return false;
    call->transaction->has_looked = named->instance || read_stored(call, with_state, fault);
    return call->transaction->has_looked;
}

/* Getting ready has had a `timeout` to itself. */
static void restart_clock(struct call *call)
{
    worker_lock(call->job.worker);
    scheduler_renew_deadline(&call->job);
    worker_unlock(call->job.worker);
}

static bool load_durable_program(struct call *call, struct module_label label, struct fault *fault)
{
    eviction_make_way(call->job.worker, call->transaction->state.size);
    call->program = durable_programs_require(&call->job, label, fault);
    restart_clock(call);
    return call->program;
}

bool transaction_find_program(struct call *call, struct fault *fault)
{
    program_release(call->program);
    call->program = call->named->program ? program_retain(call->named->program) : NULL;
    return call->program || load_durable_program(call, call->named->label, fault);
}

static bool check_vacancy(const struct call *call, struct fault *fault)
{
    const struct worker *worker = call->job.worker;
    if (call->named->exists)
        return named_instance_fail_exists(call->named, fault);
    if (call->transaction->stored_count + worker->instances.volatile_count >= worker->settings.max_instances)
        return fault_set(fault, FAULT_LIMIT, "the tenant has reached its `max_instances` of %u",
                         worker->settings.max_instances);
    return true;
}

static bool claim_name(struct call *call, uint64_t idle_timeout_ms, struct fault *fault)
{
    struct named_instance *named = call->named;
    uint8_t id[INSTANCE_ID_BYTES];
    if (!check_vacancy(call, fault))
        return false;
    if (getrandom(id, sizeof id, 0) != sizeof id)
        return fault_set(fault, FAULT_INTERNAL, "there are no random bytes for an instance_id");
    text_hex(named->id, id, sizeof id);
    named->label = call->transaction->wanted;
    named->created_unix_ms = clock_read(CLOCK_REALTIME) / NS_PER_MS;
    named->idle_timeout_ms = idle_timeout_ms;
    named->stopped[0] = '\0';
    named->calls = named->sequence = 0;
    named->is_being_made = call->transaction->is_new = true;
    instances_set_volatile(call->job.worker, named, call->transaction->is_volatile);
    return true;
}

bool transaction_prepare_new(struct call *call, uint64_t idle_timeout_ms, struct fault *fault)
{
    worker_lock(call->job.worker);
    bool has_name = claim_name(call, idle_timeout_ms, fault);
    worker_unlock(call->job.worker);
    if (!has_name)
        return false;
    return call->named->is_volatile ? program_check(call->program, fault)
                                    : load_durable_program(call, call->named->label, fault);
}

/* ---- In the VM */

static bool install(struct call *call, struct instance *instance)
{
    if (!instance)
        return false;
    call->named->instance = instance;
    call->named->program = program_retain(call->program);
    call->named->wasi = CONTAINER_OF(instance_host_state(instance), struct wasi, state);
    return true;
}

bool transaction_instantiate(struct call *call, struct thread *thread, struct invocation invocation, bool initializes,
                             struct fault *fault)
{
    invocation.name = call->program->label.name;
    invocation.stdout_is_terminal = true;
    call->stdio.wasi.monotonic_offset = 0;
    return install(call, call_instantiate(call, thread, invocation, initializes, fault));
}

bool transaction_restore(struct call *call, struct thread *thread, struct bytes state, struct fault *fault)
{
    struct invocation invocation = {call->program->label.name, .stdout_is_terminal = true};
    struct wasi *wasi = call_new_host_state(call, thread, invocation, fault);
    return wasi ? install(call, vm_restore(thread, call->program->module, &wasi->state, state, fault)) : false;
}

static bool restore_stored(struct call *call, struct thread *thread, struct fault *fault)
{
    if (transaction_restore(call, thread, buffer_bytes(&call->transaction->state), fault)) {
        buffer_free(&call->transaction->state);
        counter_add(&call->job.worker->shared->counters.restores, 1);
        restart_clock(call);
        return true;
    }
    if (fault->kind != FAULT_MALFORMED)
        return fault_prefix(fault, "cannot restore the instance: ");
    fault->kind = FAULT_PRECONDITION;
    return fault_prefix(fault, "the stored state of the instance \"%s\" is damaged: ", call->named->name);
}

bool transaction_wake(struct call *call, struct thread *thread, struct fault *fault)
{
    if (!call->named->instance && !restore_stored(call, thread, fault))
        return false;
    call->stdio.wasi.monotonic_offset = wasi_monotonic_offset(call->named->wasi);
    return true;
}

bool transaction_save(struct call *call, struct thread *thread, struct fault *fault)
{
    struct transaction *transaction = call->transaction;
    if (call->named->is_volatile)
        return true;
    return instance_save(thread, call->named->instance, transaction->prefers_image, &transaction->record,
                         &transaction->saved, fault);
}

/* ---- Ending */

static bool publish(struct call *call, struct commit_options options, struct fault *fault)
{
    struct transaction *transaction = call->transaction;
    struct named_instance *named = call->named;
    struct commit_parts parts = {&transaction->record, transaction->saved == SAVED_IMAGE,
                                 options.key ? options.key : "", options.reply, named->calls + call->has_run};
    if (options.stopped)
        TEXT_COPY(named->stopped, options.stopped);
    named->label = call->program->label;
    bool has_news = transaction->saved != SAVED_NOTHING || parts.key[0] || options.stopped;
    if (has_news && !named->is_volatile && !commits_send(call->job.worker, named, parts, fault))
        return false;
    named->exists = true;
    transaction->is_new = false;
    return true;
}

bool transaction_commit(struct call *call, struct commit_options options, struct fault *fault)
{
    worker_lock(call->job.worker);
    bool is_published = publish(call, options, fault);
    worker_unlock(call->job.worker);
    if (!is_published) {
        buffer_free(&call->job.answer);
        return transaction_abort(call);
    }
    if (call->named->stopped[0])
        named_instance_clear(call->named, NULL);
    return true;
}

bool transaction_abort(struct call *call)
{
    if (call->named->is_volatile && !call->transaction->is_new)
        return false;
    if (call->named->instance && !call->named->is_volatile)
        count_rollback(call);
    named_instance_clear(call->named, NULL);
    return false;
}

bool transaction_await_commits(struct call *call, struct fault *fault)
{
    struct named_instance *named = call->named;
    if (!named || named->is_volatile)
        return true;
    worker_lock(call->job.worker);
    bool is_safe = commits_await(&call->job, named, fault);
    if (is_safe && named->failure_kind)
        is_safe = fault_set(fault, named->failure_kind, "%s", named->failure);
    worker_unlock(call->job.worker);
    return is_safe;
}

void transaction_settle(struct job *job, const struct fault *fault)
{
    struct call *call = (struct call *)job;
    struct named_instance *named = call->named;
    if (!named)
        return;
    if (named->turn.holder == job) {
        named->calls += call->has_run;
        named->is_being_made = false;
    }
    if (call->transaction->is_new)
        instances_set_volatile(job->worker, named, false);
    if (call->transaction->has_looked)
        commits_hold_answer(job, named, &call->transaction->held, fault);
    instances_leave(job, named);
}

void transaction_release(struct job *job)
{
    struct transaction *transaction = ((struct call *)job)->transaction;
    if (transaction) {
        buffer_free(&transaction->state);
        buffer_free(&transaction->record);
        budget_free(transaction->held);
        budget_free(transaction);
    }
    call_release(job);
}

bool transaction_commit_instance(struct call *call, const char *stopped, struct fault *fault)
{
    Tenure__V1__CreateInstanceResponse response = TENURE__V1__CREATE_INSTANCE_RESPONSE__INIT;
    response.instance_id = call->named->id;
    response.digest = call->program->label.digest;
    response.stderr = field_of_bytes(stdio_unsent_stderr(&call->stdio));
    response.usage = &call->usage;
    if (!job_respond(&call->job, &response.base, fault))
        return transaction_abort(call);
    return transaction_commit(call, (struct commit_options){.stopped = stopped}, fault);
}
