/* Named instances, whose state lasts from call to call. */
#pragma once

#include "worker/programs.h"

enum { INSTANCE_ID_BYTES = 16, STOP_TEXT_SIZE = 256 };

struct named_instance {
    char name[NAME_LONGEST + 1];
    char id[2 * INSTANCE_ID_BYTES + 1];
    struct module_label label;
    int64_t created_unix_ms;
    uint64_t idle_timeout_ms;
    _Atomic uint32_t references;

    /* These belong to the holder of `turn`. Both are NULL once the instance has stopped. */
    struct program *program;
    struct instance *instance;
    _Atomic uint64_t memory_bytes; /* Outside the heap, as of the end of its last call. */

    /* Under the worker's lock. */
    struct gate turn;
    bool is_listed;
    bool is_created;
    char stopped[STOP_TEXT_SIZE]; /* Why it refuses calls. Only the holder of `turn` writes it. */
    uint64_t calls;
    int64_t expiry;
};

/* With the worker's lock. Those that return an instance give a reference to it, and make the job wait for its turn. */

/* Takes a name for an instance that the job is going to create. */
struct named_instance *instances_reserve(struct job *job, const char *name, const struct program *program,
                                         uint64_t idle_timeout_ms, struct fault *fault);
/* `id` may be empty. */
struct named_instance *instances_require(struct job *job, const char *name, const char *id, struct fault *fault);
void instances_unlist(struct worker *worker, struct named_instance *named);
/* Starts its idle time afresh. */
void instances_touch(struct worker *worker, struct named_instance *named);
/* Deletes those that have been idle for too long. */
void instances_expire(struct worker *worker, int64_t now);

/* Without the lock. */

/* For the holder of the turn: whether the instance takes calls. */
MUST_CHECK bool named_instance_check(const struct named_instance *named, struct fault *fault);
/* For the holder of the turn: brings `memory_bytes` up to date. */
void named_instance_measure(struct named_instance *named);
/* For the holder of the turn: gives up the instance's state. `thread` is managed, or NULL. */
void named_instance_clear(struct named_instance *named, struct thread *thread);
/* `named` may be NULL. */
void named_instance_release(struct named_instance *named);
