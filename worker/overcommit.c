#include "worker/overcommit.h"

#include "runtime/fiber.h"
#include "worker/state.h"

/* Fractions of `memory`. */
enum {
    ALLOWANCE_SHARE = 8,
    SMALL_CALL_SHARE = 128, /* The last quarter of the allowance is kept for calls that need less than this. */
    HEADROOM_SHARE = 16,    /* What sleeping calls leave free. */
};

/* For the first stack and the instance of an extra call. */
#define ENTRY_CHARGE (64 * KIB)
/* Even an empty heap needs about this much to work in. */
#define SMALLEST_HEAP (4 * MIB)

void overcommit_init(struct overcommit *overcommit, struct worker *worker)
{
    *overcommit = (struct overcommit){.worker = worker};
    list_init(&overcommit->extras);
}

static bool has_regular_place(const struct overcommit *overcommit)
{
    return overcommit->regular_count < overcommit->worker->settings.threads;
}

static size_t allowance(const struct overcommit *overcommit)
{
    return overcommit->worker->settings.memory / ALLOWANCE_SHARE;
}

/* A few sleepers hold up nobody, even when instances have filled memory. */
static size_t headroom(const struct settings *settings, unsigned sleepers)
{
    return MIN(settings->memory / HEADROOM_SHARE + SMALLEST_HEAP, sleepers * ENTRY_CHARGE);
}

bool overcommit_admits(const struct overcommit *overcommit, const struct job *job, unsigned sleepers)
{
    const struct worker *worker = overcommit->worker;
    bool is_regular = has_regular_place(overcommit);
    if (is_regular && (job->has_begun || sleepers == 0))
        return true;
    if (!job->has_begun && !vm_has_mappings_to_spare(worker->vm))
        return false;
    if (!is_regular && overcommit->extra_bytes + ENTRY_CHARGE > allowance(overcommit))
        return false;
    size_t needed = job->has_begun ? 0 : headroom(&worker->settings, sleepers);
    return vm_memory_room(worker->vm) >= (is_regular ? needed : MAX(needed, allowance(overcommit)));
}

bool overcommit_has_ample_room(const struct overcommit *overcommit)
{
    const struct worker *worker = overcommit->worker;
    return vm_memory_room(worker->vm) >= worker->settings.memory / 4 * 3;
}

static void make_regular(struct overcommit *overcommit, struct job *job)
{
    overcommit->regular_count++;
    job->extra_bytes = 0;
    atomic_store_explicit(&job->share, SHARE_REGULAR, memory_order_relaxed);
}

/* A call that has slept still holds what it took before. */
static void make_extra(struct overcommit *overcommit, struct job *job)
{
    JOB_INSERT_BY_AGE(&overcommit->extras, job, in_extras);
    job->extra_bytes = MAX(job->extra_bytes, ENTRY_CHARGE);
    overcommit->extra_bytes += job->extra_bytes;
    job->share = SHARE_EXTRA;
}

static void remove_extra(struct overcommit *overcommit, struct job *job)
{
    list_remove(&job->in_extras);
    overcommit->extra_bytes -= job->extra_bytes;
}

void overcommit_enter(struct overcommit *overcommit, struct job *job)
{
    if (has_regular_place(overcommit))
        make_regular(overcommit, job);
    else
        make_extra(overcommit, job);
}

void overcommit_leave(struct overcommit *overcommit, struct job *job)
{
    if (job->share == SHARE_EXTRA)
        remove_extra(overcommit, job);
    else
        overcommit->regular_count--;
    atomic_store_explicit(&job->share, SHARE_NONE, memory_order_relaxed);
}

void overcommit_promote(struct overcommit *overcommit)
{
    while (!list_is_empty(&overcommit->extras) && has_regular_place(overcommit)) {
        struct job *job = LIST_FRONT(&overcommit->extras, struct job, in_extras);
        remove_extra(overcommit, job);
        make_regular(overcommit, job);
    }
}

bool overcommit_charge(struct overcommit *overcommit, struct job *job, size_t size)
{
    if (job->share != SHARE_EXTRA)
        return true;
    bool is_small = job->extra_bytes + size <= overcommit->worker->settings.memory / SMALL_CALL_SHARE;
    size_t limit = is_small ? allowance(overcommit) : allowance(overcommit) / 4 * 3;
    if (overcommit->extra_bytes + size > limit)
        return false;
    job->extra_bytes += size;
    overcommit->extra_bytes += size;
    return true;
}
