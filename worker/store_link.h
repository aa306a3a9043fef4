/* The worker's requests of the store, which the daemon serves: see proto/state.proto. */
#pragma once

#include "proto/frames.h"
#include "proto/state.pb-c.h"
#include "worker/job.h"

struct store_link {
    struct stream_set streams; /* Those of the worker as a whole. */
    struct frames frames;
    bool is_open; /* If not, all instances are volatile. It is settled before the first request. */
    uint64_t last_number;
    struct link unanswered; /* Of struct store_request, oldest first. */
    size_t unanswered_count;
};

/* Its owner frees both parts. */
struct store_answer {
    State__Answer *head;
    struct buffer data;
};

struct store_request {
    struct link link;
    uint64_t number;
    /* Under the worker's lock. It may take the answer's parts over by zeroing them, and may free the request. */
    void (*answered)(struct store_request *request, struct worker *worker, struct store_answer *answer);
};

void store_link_init(struct worker *worker);
/* For a message about a stream of request 0. Without the lock. */
void store_link_receive(struct worker *worker, struct worker_header header, struct bytes body);

/* With the lock. Takes `data` over, which may be NULL. */
MUST_CHECK bool store_send(struct worker *worker, struct store_request *request, State__Request *head,
                           struct buffer *data, struct fault *fault);
/* Likewise, for a request that gets no answer and may be lost. */
void store_tell(struct worker *worker, const State__Request *head, struct buffer *data);

/* From a job itself, outside the VM and without the lock. Sleeps until the answer comes, and fails if that is a fault.
 */
MUST_CHECK bool store_ask(struct job *job, State__Request *head, struct store_answer *answer, struct fault *fault);

/* Whether the answer is no fault. */
MUST_CHECK bool store_answer_check(const struct store_answer *answer, struct fault *fault);
void store_answer_free(struct store_answer *answer);

/* A request of one kind, such as STORE_REQUEST(READ, read, &read). */
#define STORE_REQUEST(KIND, member, pointer)                                                                           \
    (&(State__Request){PROTOBUF_C_MESSAGE_INIT(&state__request__descriptor), .kind_case = STATE__REQUEST__KIND_##KIND, \
                       .member = (pointer)})
