/* Round-robin scheduling of lanes. */
#include "daemon/data/batcher.h"

struct load {
    size_t jobs, bytes;
};

/* Each is filled until it is reached or passed, so a job of any size fits. */
static const struct load full_share = {256, MIB}, full_batch = {2048, 8 * MIB};

static bool is_below(struct load load, struct load full)
{
    return load.jobs < full.jobs && load.bytes < full.bytes;
}

static struct data_job *first_job(const struct link *jobs)
{
    return LIST_FRONT(jobs, struct data_job, base.link);
}

static struct batcher *batcher_of(struct work *work)
{
    return CONTAINER_OF(work, struct batcher, work);
}

/* ---- Gathering */

static void take_share(struct batcher *batcher, struct lane *lane, struct load *batch)
{
    const struct tenant *tenant = first_job(&lane->waiting)->tenant;
    const struct settings *settings = tenant_settings(tenant);
    struct load share = {0};
    for (struct data_job *job; is_below(share, full_share) && (job = first_job(&lane->waiting));) {
        list_remove(&job->base.link);
        list_append(&lane->share.jobs, &job->base.link);
        share = (struct load){share.jobs + 1, share.bytes + job->base.size};
    }
    *batch = (struct load){batch->jobs + share.jobs, batch->bytes + share.bytes};
    lane->share.ledger = (struct ledger){tenant->name, settings->max_state, settings->max_instances,
                                         tenant->incarnation, .usage = tenant->usage};
    list_append(tenant->is_deleted ? &batcher->refused : &batcher->shares, &lane->share.link);
}

static bool gather(struct work *work)
{
    struct batcher *batcher = batcher_of(work);
    struct load batch = {0};
    while (is_below(batch, full_batch) && !list_is_empty(&batcher->round)) {
        struct lane *lane = LIST_FRONT(&batcher->round, struct lane, turn);
        list_remove(&lane->turn);
        take_share(batcher, lane, &batch);
    }
    return true;
}

static bool run(struct work *work)
{
    struct batcher *batcher = batcher_of(work);
    (batcher->kind == LANE_WRITES ? batch_write : batch_read)(batcher->store, &batcher->shares);
    return true;
}

/* ---- Finishing */

static void join_round(struct batcher *batcher, struct lane *lane)
{
    if (list_is_empty(&lane->turn) && !list_is_empty(&lane->waiting))
        list_append(&batcher->round, &lane->turn);
}

static void finish_share(struct batcher *batcher, struct lane *lane, bool was_refused)
{
    struct tenant *tenant = tenant_retain(first_job(&lane->share.jobs)->tenant);
    list_remove(&lane->share.link);
    if (batcher->kind == LANE_WRITES)
        tenant->usage = lane->share.ledger.usage;
    for (struct data_job *job; (job = first_job(&lane->share.jobs));) {
        list_remove(&job->base.link);
        if (was_refused)
            fault_set(&job->base.fault, FAULT_NOT_FOUND, "tenant \"%s\" has been deleted", tenant->name);
        lane->finished++;
        job->finish(job);
        tenant_release(tenant);
    }
    join_round(batcher, lane);
    tenant_release(tenant);
}

static void put_back(struct batcher *batcher, struct lane *lane)
{
    list_remove(&lane->share.link);
    lane->share.is_locked_out = false;
    LIST_EACH(job, &lane->waiting, struct store_job, link) {
        list_remove(&job->link);
        list_append(&lane->share.jobs, &job->link);
    }
    list_move(&lane->waiting, &lane->share.jobs);
    join_round(batcher, lane);
}

static void start_batch(struct batcher *batcher);

static void finish(struct work *work, bool succeeded)
{
    (void)succeeded;
    struct batcher *batcher = batcher_of(work);
    LIST_EACH(lane, &batcher->shares, struct lane, share.link) {
        if (lane->share.is_locked_out)
            put_back(batcher, lane);
        else
            finish_share(batcher, lane, false);
    }
    LIST_EACH(lane, &batcher->refused, struct lane, share.link)
        finish_share(batcher, lane, true);
    batcher->is_busy = false;
    start_batch(batcher);
}

static void start_batch(struct batcher *batcher)
{
    static const struct work_steps steps = {gather, run, finish};
    if (batcher->is_busy || list_is_empty(&batcher->round))
        return;
    batcher->is_busy = true;
    work_queue_submit(batcher->queue, &batcher->work, &steps);
}

void batcher_init(struct batcher *batcher, enum lane_kind kind, struct store *store, struct work_queue *queue)
{
    *batcher = (struct batcher){kind, store, queue};
    list_init(&batcher->round);
    list_init(&batcher->shares);
    list_init(&batcher->refused);
}

void batcher_submit(struct batcher *batcher, struct data_job *job)
{
    struct lane *lane = &tenant_retain(job->tenant)->lanes[batcher->kind];
    lane->submitted++;
    list_append(&lane->waiting, &job->base.link);
    join_round(batcher, lane);
    start_batch(batcher);
}
