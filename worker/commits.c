#include "worker/commits.h"

#include "base/text.h"
#include "worker/scheduler.h"
#include "worker/state.h"

/* Copying a longer reply would cost what offering it saves. */
#define LONGEST_OFFER (16 * KIB)

struct held_answer {
    struct link link;
    struct worker_header header;
    struct buffer body;
    bool is_of_call;
};

struct commit {
    struct store_request request;
    struct named_instance *named;
    struct link in_instance;
    struct link held;
    struct bytes reply; /* It follows the key. */
    char key[];
};

/* ---- Answers */

struct held_answer *held_answer_new(struct worker *worker)
{
    return budget_alloc(&worker->messages, sizeof(struct held_answer));
}

/* A call that would have made the instance may find that another daemon just has, and can then be repeated. After an
 * internal failure of a shared store, nobody knows whether the commit happened. */
static void refuse(struct worker *worker, uint64_t request, bool is_of_call, const struct named_instance *named)
{
    struct fault fault;
    enum fault_kind kind = named->failure_kind;
    bool is_unknown = named->epoch.is_shared && kind == FAULT_INTERNAL;
    fault_set(&fault, is_of_call && kind == FAULT_ALREADY_EXISTS ? FAULT_UNAVAILABLE : kind, "%s%s",
              is_unknown ? "" : "the instance's changes were not stored: ", named->failure);
    job_send_refusal(worker, request, &fault, (struct bytes){0});
}

static void send_answer(struct worker *worker, const struct held_answer *held)
{
    /* A failure's body has at least the end of its message. */
    channel_send(&worker->channel, held->header,
                 held->body.failed ? (struct bytes){(const uint8_t *)"", 1} : buffer_bytes(&held->body));
}

/* Lets the daemon pass the reply on as soon as the commit is stored. Under load, answers share writes instead. */
static void offer_reply(struct worker *worker, const struct commit *commit, const struct held_answer *held)
{
    if (worker->store.unanswered_count > 1 || held->header.type != WORKER_REPLY || held->body.size > LONGEST_OFFER)
        return;
    State__HeldReply head = STATE__HELD_REPLY__INIT;
    head.commit = commit->request.number;
    head.request = held->header.request;
    struct buffer copy = {&worker->messages};
    buffer_append(&copy, held->body.data, held->body.size);
    if (!copy.failed)
        store_tell(worker, STORE_REQUEST(HELD_REPLY, held_reply, &head), &copy);
    buffer_free(&copy);
}

static struct commit *last_commit(const struct named_instance *named)
{
    return CONTAINER_OF(named->commits.previous, struct commit, in_instance);
}

void commits_hold_answer(struct job *job, struct named_instance *named, struct held_answer **held,
                         const struct fault *fault)
{
    if (!job->header.request || (!named->failure_kind && list_is_empty(&named->commits)))
        return;
    job->is_answer_taken = true;
    if (named->failure_kind) {
        refuse(job->worker, job->header.request, worker_is_call(job->header.type), named);
        return;
    }
    (*held)->is_of_call = worker_is_call(job->header.type);
    job_take_answer(job, fault, &(*held)->header, &(*held)->body);
    struct commit *commit = last_commit(named);
    if (list_is_empty(&commit->held))
        offer_reply(job->worker, commit, *held);
    list_append(&commit->held, &(*held)->link);
    *held = NULL;
}

/* ---- Commits */

static void on_stored(struct store_request *request, struct worker *worker, struct store_answer *answer)
{
    struct commit *commit = CONTAINER_OF(request, struct commit, request);
    struct named_instance *named = commit->named;
    struct fault fault;
    /* A later commit may have been refused before this one was answered. It must not hide an unknown outcome. */
    bool is_stored = store_answer_check(answer, &fault);
    if (!is_stored && (!named->failure_kind || fault.kind == FAULT_INTERNAL)) {
        named->failure_kind = fault.kind;
        TEXT_COPY(named->failure, fault.message);
    }
    LIST_EACH(held, &commit->held, struct held_answer, link) {
        if (!is_stored)
            refuse(worker, held->header.request, held->is_of_call, named);
        else if (held->header.request != answer->head->answered_request)
            send_answer(worker, held);
        buffer_free(&held->body);
        budget_free(held);
    }
    list_remove(&commit->in_instance);
    budget_free(commit);
    if (list_is_empty(&named->commits))
        scheduler_notify(&named->commit_waiters);
    instances_forget_if_unused(worker, named);
    named_instance_release(named);
}

static struct commit *commit_new(struct worker *worker, const char *key, struct bytes reply)
{
    size_t key_size = strlen(key) + 1;
    struct commit *commit = budget_alloc(&worker->messages, sizeof *commit + key_size + reply.size);
    if (!commit)
        return NULL;
    commit->request.answered = on_stored;
    list_init(&commit->held);
    memcpy(commit->key, key, key_size);
    if (reply.size)
        commit->reply = (struct bytes){memcpy(commit->key + key_size, reply.data, reply.size), reply.size};
    return commit;
}

static bool send_commit(struct worker *worker, struct commit *commit, struct commit_parts parts, struct fault *fault)
{
    struct named_instance *named = commit->named;
    State__Instance instance = STATE__INSTANCE__INIT;
    instance.name = named->name;
    instance.id = named->id;
    instance.module = named->label.name;
    instance.digest = named->label.digest;
    instance.created_unix_ms = named->created_unix_ms;
    instance.idle_timeout_ms = named->idle_timeout_ms;
    instance.stopped = named->stopped;
    instance.calls = parts.calls;
    instance.sequence = named->sequence + 1;
    instance.epoch = named->epoch.own;
    State__Commit head = STATE__COMMIT__INIT;
    head.stored_epoch = named->epoch.last;
    head.instance = &instance;
    head.replaces = parts.replaces;
    head.key = commit->key;
    head.reply_size = parts.reply.size;
    head.volatile_instances = worker->instances.volatile_count;
    buffer_append(parts.change, parts.reply.data, parts.reply.size);
    if (parts.change->failed)
        return worker_messages_full(fault);
    return store_send(worker, &commit->request, STORE_REQUEST(COMMIT, commit, &head), parts.change, fault);
}

bool commits_send(struct worker *worker, struct named_instance *named, struct commit_parts parts, struct fault *fault)
{
    struct commit *commit = commit_new(worker, parts.key, parts.reply);
    if (!commit)
        return worker_messages_full(fault);
    commit->named = named;
    if (!send_commit(worker, commit, parts, fault)) {
        budget_free(commit);
        return false;
    }
    named->references++;
    named->sequence++;
    named->epoch.last = named->epoch.own;
    list_append(&named->commits, &commit->in_instance);
    return true;
}

bool commits_await(struct job *job, struct named_instance *named, struct fault *fault)
{
    return list_is_empty(&named->commits) || scheduler_await(job, &named->commit_waiters, fault);
}

struct bytes commits_find_reply(const struct named_instance *named, const char *key)
{
    LIST_EACH(commit, &named->commits, struct commit, in_instance) {
        if (strcmp(commit->key, key) == 0)
            return commit->reply;
    }
    return (struct bytes){0};
}
