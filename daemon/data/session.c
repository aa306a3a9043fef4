/* A session's life, and the order of its jobs. */
#include "daemon/data/session.h"

#include <stdlib.h>

static struct data_session *session_of(struct frames *frames)
{
    return CONTAINER_OF(frames, struct data_session, frames);
}

void data_session_release(struct data_session *session)
{
    if (!--session->references)
        free(session);
}

/* What is still in a dead worker's socket would change the store behind its successor's back. Nobody was promised it.
 */
static bool on_received(struct frames *frames, struct bytes head, struct buffer *data)
{
    struct data_session *session = session_of(frames);
    return process_is_in_service(session->worker) ? session->serve(session, head, data) : true;
}

static void on_closed(struct frames *frames)
{
    session_of(frames)->worker = NULL;
    data_session_release(session_of(frames));
}

bool data_session_open(struct data *data, struct process *worker, uint64_t service, data_session_server *serve)
{
    static const struct frames_hooks hooks = {on_received, on_closed};
    struct tenant *tenant = worker->tenant;
    struct data_session *session = malloc(sizeof *session);
    if (!session)
        return false;
    *session = (struct data_session){.data = data,
                                     .worker = worker,
                                     .service = service,
                                     .serve = serve,
                                     .references = 1,
                                     .earlier_writes = tenant->store_queues[STORE_QUEUE_WRITES].submitted};
    if (frames_open(&session->frames, &hooks, &tenant->data_traffic, &worker->streams.set, service))
        return true;
    free(session);
    return false;
}

void data_session_submit(struct data_session *session, struct data_job *job, enum store_queue_kind kind)
{
    bool is_behind = job->tenant->store_queues[STORE_QUEUE_WRITES].finished < session->earlier_writes;
    session->references++;
    data_submit(session->data, job, is_behind ? STORE_QUEUE_WRITES : kind);
}

/* Without the answer a call would wait for ever, and a commit cannot be taken back. */
void data_session_answer(struct data_session *session, const State__Answer *answer, struct buffer *data)
{
    if (session->worker && !frames_send(&session->frames, &answer->base, data))
        process_kill(session->worker, "was killed: the daemon had no memory to answer it");
}

void data_session_refuse(struct data_session *session, uint64_t number, const struct fault *fault)
{
    State__Answer answer = STATE__ANSWER__INIT;
    answer.number = number;
    answer.fault = fault->kind;
    answer.message = (char *)fault->message;
    data_session_answer(session, &answer, NULL);
}
