#include "worker/epoch.h"

#include "worker/state.h"

#include <sys/random.h>

/* A counter in the database would repeat itself after a restore from a backup, or a failover. */
bool epoch_begin(struct epoch *epoch, int64_t stored_epoch, uint64_t stored_sequence, struct fault *fault)
{
    epoch->read = epoch->last = stored_epoch;
    epoch->read_sequence = stored_sequence;
    if (!epoch->is_shared || getrandom(&epoch->own, sizeof epoch->own, 0) == sizeof epoch->own)
        return true;
    return fault_set(fault, FAULT_INTERNAL, "there are no random bytes for an epoch");
}

/* Commits of its own may still be under way, so the store may have any state from the one that was read on. */
static bool is_ancestor(const struct named_instance *named, const State__Instance *stored)
{
    const struct epoch *epoch = &named->epoch;
    if (strcmp(stored->id, named->id) != 0)
        return false;
    return stored->epoch == epoch->own || (stored->epoch == epoch->read && stored->sequence == epoch->read_sequence);
}

bool epoch_confirm(struct job *job, struct named_instance *named, uint64_t arrival, bool *is_current,
                   struct fault *fault)
{
    *is_current = true;
    if (arrival <= named->epoch.confirmed)
        return true;
    worker_lock(job->worker);
    uint64_t arrivals = named->epoch.arrivals;
    worker_unlock(job->worker);
    State__Read head = STATE__READ__INIT;
    head.name = named->name;
    head.without_state = true;
    struct store_answer answer;
    if (!store_ask(job, STORE_REQUEST(READ, read, &head), &answer, fault))
        return false;
    *is_current = answer.head->n_instances && is_ancestor(named, answer.head->instances[0]);
    if (*is_current)
        named->epoch.confirmed = arrivals;
    store_answer_free(&answer);
    return true;
}
