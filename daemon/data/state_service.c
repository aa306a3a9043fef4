/* Each request is checked on the loop, becomes a job for the store, and is answered when that has finished. */
#include "daemon/data/state_service.h"

#include "daemon/base/log.h"
#include "daemon/base/time.h"
#include "daemon/base/traffic.h"
#include "daemon/store/instances.h"
#include "daemon/store/last_use.h"
#include "daemon/supervisor/request.h"
#include "proto/message.h"

#define LARGEST_REQUEST (8 * KIB)
enum { LONGEST_KEY = 255, LONGEST_PAGE = 1000 };

struct state_job {
    struct data_job job;
    struct data_session *session;
    State__Request *request;
    struct buffer input;
    struct module_entry *module; /* Held. The current version of the module, if that is the one concerned. */
    uint64_t held_request;       /* Of a commit: the request whose reply waits for it here, or 0. */
    struct buffer held_reply;

    State__Answer answer;
    struct arena arena;
    struct buffer output;
    bool is_incomplete; /* The answer lacks an instance, for want of memory. */
    bool must_note_use; /* A read has found that it must write, and will run again. */
    bool notes_use;
};

/* ---- In the store */

static char *copy_text(struct state_job *job, const char *text)
{
    char *copy = arena_copy(&job->arena, text, strlen(text) + 1);
    job->is_incomplete |= !copy;
    return copy;
}

static size_t most_instances(const State__Request *request)
{
    return request->kind_case == STATE__REQUEST__KIND_LIST ? MIN(request->list->limit, LONGEST_PAGE) : 1;
}

static void add_instance(void *context, const State__Instance *instance)
{
    struct state_job *job = context;
    State__Answer *answer = &job->answer;
    if (!answer->instances)
        answer->instances = ARENA_ARRAY(&job->arena, State__Instance *, most_instances(job->request));
    State__Instance *copy = answer->instances ? arena_copy(&job->arena, instance, sizeof *instance) : NULL;
    job->is_incomplete |= !copy;
    if (!copy)
        return;
    char **texts[] = {&copy->name, &copy->id, &copy->module, &copy->digest, &copy->stopped};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = copy_text(job, *texts[i]);
    answer->instances[answer->n_instances++] = copy;
}

static bool find_instance(struct state_job *job, const struct ledger *ledger, const char *name, struct fault *fault)
{
    if (!instances_find(ledger, name, add_instance, job, fault))
        return false;
    return !job->is_incomplete || data_traffic_fail(fault);
}

static bool keep_alive(struct state_job *job, const struct ledger *ledger, struct fault *fault)
{
    if (!ledger->incarnation || !job->answer.n_instances || !job->answer.instances[0]->idle_timeout_ms)
        return true;
    const char *name = job->request->read->name;
    return job->notes_use ? last_use_note(ledger, name, fault)
                          : last_use_is_stale(ledger, name, &job->must_note_use, fault);
}

static bool run_read(struct state_job *job, struct ledger *ledger, struct fault *fault)
{
    job->answer.instance_count = ledger->usage.instances;
    job->answer.is_shared = ledger->incarnation != 0;
    if (!find_instance(job, ledger, job->request->read->name, fault) || !keep_alive(job, ledger, fault))
        return false;
    if (!job->answer.n_instances || job->must_note_use || job->request->read->without_state)
        return true;
    return instances_read_state(ledger, job->answer.instances[0], &job->output, fault);
}

static bool run_commit(struct state_job *job, struct ledger *ledger, struct fault *fault)
{
    const State__Commit *request = job->request->commit;
    const struct module_entry *module = job->module;
    struct instance_commit commit = {request, buffer_bytes(&job->input), .now_unix_ms = time_unix_ms()};
    commit.change.size -= request->reply_size;
    if (request->reply_size)
        commit.reply = (struct bytes){commit.change.data + commit.change.size, request->reply_size};
    if (module && module->source) {
        commit.declared = module_entry_record(module, ledger->tenant);
        commit.declared_source = buffer_bytes(&module->source->bytes);
    }
    return instances_commit(ledger, &commit, fault);
}

static bool run_deletion(struct state_job *job, struct ledger *ledger, struct fault *fault)
{
    if (!find_instance(job, ledger, job->request->deletion->name, fault))
        return false;
    return job->answer.n_instances ? instances_delete(ledger, job->answer.instances[0], fault) : true;
}

static bool run_find_reply(struct state_job *job, struct ledger *ledger, struct fault *fault)
{
    return instances_read_reply(ledger, job->request->find_reply, time_unix_ms(), &job->output, fault);
}

static bool run_list(struct state_job *job, struct ledger *ledger, struct fault *fault)
{
    if (!instances_list(ledger, job->request->list->after, most_instances(job->request), add_instance, job, fault))
        return false;
    return !job->is_incomplete || data_traffic_fail(fault);
}

static bool run_read_module(struct state_job *job, struct ledger *ledger, struct fault *fault)
{
    const State__ReadModule *request = job->request->read_module;
    const struct module_entry *module = job->module;
    struct module_record version = {ledger->tenant, request->name, module ? module->digest : request->digest};
    if (!module_read_version(module, ledger->database, &version, &job->output, fault))
        return fault_prefix(fault, "cannot load module \"%s\": ", version.name);
    job->answer.digest = (char *)version.digest;
    job->answer.files_size = version.files_size;
    return true;
}

static void clear_answer(struct state_job *job)
{
    struct budget *budget = &job->job.tenant->data_traffic;
    arena_close(&job->arena);
    buffer_free(&job->output);
    job->arena = arena_open(budget);
    job->output = (struct buffer){budget};
    job->answer = (State__Answer)STATE__ANSWER__INIT;
    job->is_incomplete = false;
}

static bool run(struct store_job *base, struct ledger *ledger)
{
    static bool (*const runners[])(struct state_job *, struct ledger *, struct fault *) = {
        [STATE__REQUEST__KIND_READ] = run_read,         [STATE__REQUEST__KIND_COMMIT] = run_commit,
        [STATE__REQUEST__KIND_DELETION] = run_deletion, [STATE__REQUEST__KIND_FIND_REPLY] = run_find_reply,
        [STATE__REQUEST__KIND_LIST] = run_list,         [STATE__REQUEST__KIND_READ_MODULE] = run_read_module,
    };
    struct state_job *job = CONTAINER_OF(base, struct state_job, job.base);
    clear_answer(job);
    return runners[job->request->kind_case](job, ledger, &base->fault);
}

/* ---- Answering */

static void note_commit(struct state_job *job, struct tenant *tenant)
{
    const State__Instance *instance = job->request->commit->instance;
    struct fault fault;
    counter_add(&tenant->totals.commits, 1);
    counter_add(&tenant->totals.committed_bytes, job->input.size);
    data_warn_if_in_memory(job->session->data, tenant);
    if (instance->sequence != 1 || !instance->idle_timeout_ms)
        return;
    if (tenant->incarnation)
        tenant->may_have_idle_timeouts = true;
    else if (!idle_instances_add(&tenant->idle_instances, instance->name, instance->idle_timeout_ms, &fault))
        log_line("error", "tenant %s: instance %s will not expire before a restart: %s", tenant->name, instance->name,
                 fault.message);
}

static void note_success(struct state_job *job)
{
    if (job->request->kind_case == STATE__REQUEST__KIND_COMMIT)
        note_commit(job, job->job.tenant);
    else if (job->request->kind_case == STATE__REQUEST__KIND_DELETION)
        idle_instances_remove(&job->job.tenant->idle_instances, job->request->deletion->name);
}

static void release_held_reply(struct state_job *job)
{
    struct process *worker = job->session->worker;
    struct request *request = worker && job->held_request ? request_find(worker, job->held_request) : NULL;
    if (!request)
        return;
    job->answer.answered_request = job->held_request;
    request_end(request, NULL, buffer_bytes(&job->held_reply));
}

static void free_job(struct state_job *job)
{
    clear_answer(job);
    buffer_free(&job->input);
    buffer_free(&job->held_reply);
    module_entry_release(job->module);
    message_free(job->request);
    budget_free(job);
}

static void finish(struct data_job *finished)
{
    struct state_job *job = CONTAINER_OF(finished, struct state_job, job);
    struct data_session *session = job->session;
    const struct fault *fault = data_job_fault(finished);
    if (!fault && job->must_note_use) {
        job->must_note_use = false;
        job->notes_use = finished->tenant->may_have_idle_timeouts = true;
        data_submit(session->data, finished, STORE_QUEUE_WRITES);
        return;
    }
    if (session->last_commit == finished)
        session->last_commit = NULL;
    if (fault) {
        clear_answer(job);
        data_session_refuse(session, job->request->number, fault);
    } else {
        note_success(job);
        release_held_reply(job);
        job->answer.number = job->request->number;
        data_session_answer(session, &job->answer, &job->output);
    }
    free_job(job);
    data_session_release(session);
}

/* ---- Admitting */

static bool check_commit(const State__Commit *commit, size_t data_size, struct fault *fault)
{
    const State__Instance *instance = commit->instance;
    if (!instance || !instance->sequence || commit->reply_size > data_size || (commit->reply_size && !*commit->key) ||
        strlen(instance->id) > NAME_LONGEST || strlen(instance->stopped) >= FAULT_MESSAGE_SIZE)
        return fault_set(fault, FAULT_INTERNAL, "the worker sent a malformed commit");
    if (strlen(commit->key) > LONGEST_KEY)
        return fault_set(fault, FAULT_ARGUMENT, "an idempotency key has at most %d bytes", LONGEST_KEY);
    return name_check("instance", instance->name, fault) && name_check("module", instance->module, fault);
}

static bool check_request(const struct tenant *tenant, const State__Request *request, size_t head_size,
                          const struct buffer *data, struct fault *fault)
{
    if (head_size > LARGEST_REQUEST)
        return fault_set(fault, FAULT_ARGUMENT, "a name, key or page token is far too long");
    if (data->failed)
        return data_traffic_fail(fault);
    if (request->kind_case == STATE__REQUEST__KIND_COMMIT)
        return check_commit(request->commit, data->size, fault);
    if (request->kind_case == STATE__REQUEST__KIND_READ_MODULE && !*request->read_module->digest)
        return tenant_find_module(tenant, request->read_module->name, fault) != NULL;
    return true;
}

static struct module_entry *hold_if_current(const struct tenant *tenant, const char *name, const char *digest)
{
    struct module_entry *module = tenant_find_module(tenant, name, NULL);
    return module && (!digest || strcmp(module->digest, digest) == 0) ? module_entry_retain(module) : NULL;
}

static void submit(struct state_job *job)
{
    const State__Request *request = job->request;
    enum store_queue_kind kind =
        request->kind_case == STATE__REQUEST__KIND_DELETION ? STORE_QUEUE_WRITES : STORE_QUEUE_READS;
    if (request->kind_case == STATE__REQUEST__KIND_COMMIT) {
        const State__Instance *instance = request->commit->instance;
        job->module = hold_if_current(job->job.tenant, instance->module, instance->digest);
        job->job.base.size = sizeof *instance + job->input.size;
        job->session->last_commit = &job->job;
        kind = STORE_QUEUE_WRITES;
    } else if (request->kind_case == STATE__REQUEST__KIND_READ_MODULE) {
        const char *digest = request->read_module->digest;
        job->module = hold_if_current(job->job.tenant, request->read_module->name, *digest ? digest : NULL);
    }
    job->job.base.run = run;
    job->job.finish = finish;
    data_session_submit(job->session, &job->job, kind);
}

bool state_service_submit(struct data_session *session, State__Request *request, size_t size, struct buffer *data,
                          struct fault *fault)
{
    struct tenant *tenant = session->worker->tenant;
    struct state_job *job =
        check_request(tenant, request, size, data, fault) ? data_job_new(tenant, sizeof *job, fault) : NULL;
    if (!job)
        return false;
    job->session = session;
    job->request = request;
    job->input = *data;
    *data = (struct buffer){0};
    submit(job);
    return true;
}

void state_service_hold_reply(struct data_session *session, const State__HeldReply *held, struct buffer *reply)
{
    if (!session->last_commit || reply->failed)
        return;
    struct state_job *job = CONTAINER_OF(session->last_commit, struct state_job, job);
    if (job->request->number != held->commit)
        return;
    buffer_free(&job->held_reply);
    job->held_request = held->request;
    job->held_reply = *reply;
    *reply = (struct buffer){0};
}
