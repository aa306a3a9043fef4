/* A stream of frames on which a worker makes requests of the store. It lasts until its last request has finished. */
#pragma once

#include "daemon/data/data.h"
#include "daemon/supervisor/process.h"
#include "proto/frames.h"
#include "proto/state.pb-c.h"

struct data_session;

/* As frames_hooks.received. */
typedef bool data_session_server(struct data_session *session, struct bytes head, struct buffer *data);

struct data_session {
    struct frames frames;
    struct data *data;
    struct process *worker; /* NULL once the stream has closed. */
    uint64_t service;
    data_session_server *serve;
    unsigned references;
    uint64_t earlier_writes;      /* How many the tenant had submitted when this began. */
    struct data_job *last_commit; /* NULL once it has finished. */
};

/* Opens the stream to a worker that has just started. */
MUST_CHECK bool data_session_open(struct data *data, struct process *worker, uint64_t service,
                                  data_session_server *serve);

/* The job holds the session until data_session_release. A read sees all that was written through earlier sessions. */
void data_session_submit(struct data_session *session, struct data_job *job, enum store_queue_kind kind);
void data_session_release(struct data_session *session);
/* Takes `data` over, which may be NULL. Does nothing if the stream has closed. */
void data_session_answer(struct data_session *session, const State__Answer *answer, struct buffer *data);
void data_session_refuse(struct data_session *session, uint64_t number, const struct fault *fault);
