/* The commits of a durable instance that are not yet on disk, and the answers that wait for them.
 *
 * A call sends its commit and gives up the instance's turn at once, so the next call runs while the disk works, and
 * many share one write. An answer is held until the last commit that its call could see has been stored. If one fails,
 * so do all after it, with every answer that they hold. All of this needs the worker's lock. */
#pragma once

#include "worker/instances.h"

struct held_answer;

struct commit_parts {
    struct buffer *change; /* It is taken over. */
    bool replaces;
    const char *key; /* Empty if there is no reply to keep. */
    struct bytes reply;
    uint64_t calls;
};

/* For the holder of the turn. Describes the instance as `named` does now. */
MUST_CHECK bool commits_send(struct worker *worker, struct named_instance *named, struct commit_parts parts,
                             struct fault *fault);
/* For the holder of the turn: sleeps until none is under way. */
MUST_CHECK bool commits_await(struct job *job, struct named_instance *named, struct fault *fault);
/* The reply that a commit under way keeps for the key, or nothing. */
struct bytes commits_find_reply(const struct named_instance *named, const char *key);

/* Made beforehand, so that holding an answer cannot fail. It is for budget_free. NULL for lack of memory. */
struct held_answer *held_answer_new(struct worker *worker);
/* When a job that has seen the instance is settled. Takes over its answer and `held`, unless the answer can go now. */
void commits_hold_answer(struct job *job, struct named_instance *named, struct held_answer **held,
                         const struct fault *fault);
