/* Named instances, whose state lasts from call to call.
 *
 * The table has every volatile instance. The store has the durable ones, so for those the table is a cache: it has an
 * entry for a name while the instance is in memory, or while a job or a commit is concerned with that name. */
#pragma once

#include "worker/programs.h"

enum { INSTANCE_ID_BYTES = 16, STOP_TEXT_SIZE = 256 };

struct wasi;

/* See epoch.h. In a store that is not shared, all epochs are 0. */
struct epoch {
    bool is_shared;
    int64_t own, read;
    uint64_t read_sequence;
    int64_t last;       /* Of the state that the next commit builds on. */
    uint64_t arrivals;  /* Counts the calls that have been admitted. Under the worker's lock. */
    uint64_t confirmed; /* The last of them that came before the store was asked. */
};

struct named_instance {
    char name[NAME_LONGEST + 1];
    _Atomic uint32_t references;

    /* These belong to the holder of `turn`, or if there is none, to whoever has the worker's lock. The first three are
     * NULL unless the instance is in memory. */
    struct program *program;
    struct instance *instance;
    struct wasi *wasi;
    _Atomic uint64_t memory_bytes; /* Outside the heap, as of the end of its last call. */

    /* The holder of `turn` writes these under the lock. They are stale for a durable instance that is not in memory. */
    bool exists;
    bool is_volatile; /* Also while it is being made. */
    char id[2 * INSTANCE_ID_BYTES + 1];
    struct module_label label;
    int64_t created_unix_ms;
    uint64_t idle_timeout_ms;
    char stopped[STOP_TEXT_SIZE]; /* Why it refuses calls. */
    uint64_t calls;

    /* Under the worker's lock. */
    struct gate turn;
    bool is_listed;
    bool is_being_made;
    unsigned deletions; /* That have been admitted and not settled. */
    int64_t expiry;     /* Then a volatile instance is deleted, and a durable one leaves memory. */

    /* For commits.h. A failure stays until the instance has been read again. */
    uint64_t sequence;
    struct epoch epoch;
    struct link commits, commit_waiters;
    enum fault_kind failure_kind;
    char failure[STOP_TEXT_SIZE];

    /* For eviction.h. */
    struct link in_resident;
    size_t weight;
};

/* With the worker's lock. */

/* Gives a reference to the entry for a name, whether or not there is such an instance, and makes the job wait for its
 * turn. */
struct named_instance *instances_join(struct job *job, const char *name, struct fault *fault);
/* When a job that has joined is settled. */
void instances_leave(struct job *job, struct named_instance *named);
/* Takes the entry out of the table if nothing needs it there. The caller has a reference. */
void instances_forget_if_unused(struct worker *worker, struct named_instance *named);
void instances_set_volatile(struct worker *worker, struct named_instance *named, bool is_volatile);
/* Deletes or evicts those that have been idle for too long. */
void instances_expire(struct worker *worker, int64_t now);

static inline bool named_instance_is_surely_volatile(const struct named_instance *named)
{
    return named->exists && named->is_volatile && named->deletions == 0;
}

/* Without the lock. */

bool named_instance_fail_not_found(const char *name, struct fault *fault);
bool named_instance_fail_exists(const struct named_instance *named, struct fault *fault);
/* For the holder of the turn, or with the lock: whether there is such an instance, with that id unless it is empty. */
MUST_CHECK bool named_instance_check_id(const struct named_instance *named, const char *id, struct fault *fault);
MUST_CHECK bool named_instance_check_running(const struct named_instance *named, struct fault *fault);
/* For the holder of the turn: brings `memory_bytes` up to date. */
void named_instance_measure(struct named_instance *named);
/* For the holder of the turn: gives up what is in memory. `thread` is managed, or NULL. */
void named_instance_clear(struct named_instance *named, struct thread *thread);
/* `named` may be NULL. */
void named_instance_release(struct named_instance *named);
