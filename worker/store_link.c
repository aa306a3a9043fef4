#include "worker/store_link.h"

#include "proto/message.h"
#include "proto/services.h"
#include "worker/scheduler.h"
#include "worker/state.h"

#include <stdlib.h>
#include <unistd.h>

/* ---- The stream */

static void forget(struct store_link *store, struct store_request *request)
{
    list_remove(&request->link);
    store->unanswered_count--;
}

/* The asker may have given up. */
static bool on_answer(struct frames *frames, struct bytes head, struct buffer *data)
{
    struct worker *worker = CONTAINER_OF(frames, struct worker, store.frames);
    struct fault fault;
    struct store_answer answer = {message_decode(&state__answer__descriptor, head, &fault), *data};
    if (!answer.head)
        return false;
    *data = (struct buffer){0};
    LIST_EACH(request, &worker->store.unanswered, struct store_request, link) {
        if (request->number == answer.head->number) {
            forget(&worker->store, request);
            request->answered(request, worker, &answer);
            break;
        }
    }
    store_answer_free(&answer);
    return true;
}

/* Nobody could learn what became of the commits under way, so the worker ends, and the next starts from the store. */
static void on_closed(struct frames *frames)
{
    (void)frames;
    _exit(EXIT_FAILURE);
}

static void send_message(struct stream_set *streams, struct worker_header header, struct bytes body)
{
    struct worker *worker = CONTAINER_OF(streams, struct worker, store.streams);
    channel_send(&worker->channel, header, body);
    alarm_tick(&worker->alarm); /* The monitor writes to the socket, if nobody does sooner. */
}

static enum fault_kind on_opened(struct stream_set *streams, uint32_t number, uint64_t service, struct bytes head)
{
    static const struct frames_hooks hooks = {on_answer, on_closed};
    struct worker *worker = CONTAINER_OF(streams, struct worker, store.streams);
    (void)head;
    if ((service != SERVICE_STATE && service != SERVICE_BUCKETS) || worker->store.frames.stream.set)
        return FAULT_NOT_FOUND;
    frames_attach(&worker->store.frames, &hooks, &worker->messages, streams, number);
    worker->store.is_open = service == SERVICE_STATE;
    return FAULT_NONE;
}

void store_link_init(struct worker *worker)
{
    static const struct stream_set_hooks hooks = {send_message, on_opened};
    stream_set_init(&worker->store.streams, &hooks, STREAM_WORKER, 0);
    list_init(&worker->store.unanswered);
}

void store_link_receive(struct worker *worker, struct worker_header header, struct bytes body)
{
    worker_lock(worker);
    if (!stream_set_receive(&worker->store.streams, &header, body))
        stream_set_close(&worker->store.streams, FAULT_INTERNAL);
    worker_unlock(worker);
}

/* ---- Requests */

bool store_send(struct worker *worker, struct store_request *request, State__Request *head, struct buffer *data,
                struct fault *fault)
{
    struct store_link *store = &worker->store;
    request->number = head->number = ++store->last_number;
    if (!frames_send(&store->frames, &head->base, data))
        return worker_messages_full(fault);
    list_append(&store->unanswered, &request->link);
    store->unanswered_count++;
    return true;
}

void store_tell(struct worker *worker, const State__Request *head, struct buffer *data)
{
    bool is_sent = frames_send(&worker->store.frames, &head->base, data);
    (void)is_sent;
}

struct question {
    struct store_request request;
    struct link askers;
    struct store_answer *answer;
};

static void wake_asker(struct store_request *request, struct worker *worker, struct store_answer *answer)
{
    struct question *question = CONTAINER_OF(request, struct question, request);
    (void)worker;
    *question->answer = *answer;
    *answer = (struct store_answer){0};
    scheduler_notify(&question->askers);
}

static bool exchange(struct job *job, State__Request *head, struct store_answer *answer, struct fault *fault)
{
    struct question question = {.request.answered = wake_asker, .answer = answer};
    list_init(&question.askers);
    if (!store_send(job->worker, &question.request, head, NULL, fault))
        return false;
    if (scheduler_await(job, &question.askers, fault))
        return true;
    if (!answer->head)
        forget(&job->worker->store, &question.request);
    return false;
}

bool store_ask(struct job *job, State__Request *head, struct store_answer *answer, struct fault *fault)
{
    *answer = (struct store_answer){0};
    worker_lock(job->worker);
    bool is_answered = exchange(job, head, answer, fault);
    worker_unlock(job->worker);
    if (is_answered && store_answer_check(answer, fault))
        return true;
    store_answer_free(answer);
    return false;
}

bool store_answer_check(const struct store_answer *answer, struct fault *fault)
{
    uint32_t kind = answer->head->fault;
    if (kind != FAULT_NONE)
        return fault_set(fault, kind < FAULT_KIND_COUNT ? kind : FAULT_INTERNAL, "%s", answer->head->message);
    return !answer->data.failed || worker_messages_full(fault);
}

void store_answer_free(struct store_answer *answer)
{
    if (answer->head)
        message_free(answer->head);
    answer->head = NULL;
    buffer_free(&answer->data);
}
