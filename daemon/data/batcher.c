/* Round-robin scheduling of queues. */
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

static void take_share(struct batcher *batcher, struct store_queue *queue, struct load *batch)
{
    const struct tenant *tenant = first_job(&queue->waiting)->tenant;
    const struct settings *settings = tenant_settings(tenant);
    struct load share = {0};
    for (struct data_job *job; is_below(share, full_share) && (job = first_job(&queue->waiting));) {
        list_remove(&job->base.link);
        list_append(&queue->share.jobs, &job->base.link);
        share = (struct load){share.jobs + 1, share.bytes + job->base.size};
    }
    *batch = (struct load){batch->jobs + share.jobs, batch->bytes + share.bytes};
    queue->share.ledger = (struct ledger){tenant->name, settings->max_state, settings->max_instances,
                                          tenant->incarnation, .usage = tenant->usage};
    list_append(tenant->is_deleted ? &batcher->refused : &batcher->shares, &queue->share.link);
}

static bool gather(struct work *work)
{
    struct batcher *batcher = batcher_of(work);
    struct load batch = {0};
    while (is_below(batch, full_batch) && !list_is_empty(&batcher->round)) {
        struct store_queue *queue = LIST_FRONT(&batcher->round, struct store_queue, turn);
        list_remove(&queue->turn);
        take_share(batcher, queue, &batch);
    }
    return true;
}

static bool run(struct work *work)
{
    struct batcher *batcher = batcher_of(work);
    (batcher->kind == STORE_QUEUE_WRITES ? batch_write : batch_read)(batcher->store, &batcher->shares);
    return true;
}

/* ---- Finishing */

static void join_round(struct batcher *batcher, struct store_queue *queue)
{
    if (list_is_empty(&queue->turn) && !list_is_empty(&queue->waiting))
        list_append(&batcher->round, &queue->turn);
}

static void finish_share(struct batcher *batcher, struct store_queue *queue, bool was_refused)
{
    struct tenant *tenant = tenant_retain(first_job(&queue->share.jobs)->tenant);
    list_remove(&queue->share.link);
    if (batcher->kind == STORE_QUEUE_WRITES)
        tenant->usage = queue->share.ledger.usage;
    for (struct data_job *job; (job = first_job(&queue->share.jobs));) {
        list_remove(&job->base.link);
        if (was_refused)
            fault_set(&job->base.fault, FAULT_NOT_FOUND, "tenant \"%s\" has been deleted", tenant->name);
        queue->finished++;
        job->finish(job);
        tenant_release(tenant);
    }
    join_round(batcher, queue);
    tenant_release(tenant);
}

static void put_back(struct batcher *batcher, struct store_queue *queue)
{
    list_remove(&queue->share.link);
    queue->share.is_locked_out = false;
    LIST_EACH(job, &queue->waiting, struct store_job, link) {
        list_remove(&job->link);
        list_append(&queue->share.jobs, &job->link);
    }
    list_move(&queue->waiting, &queue->share.jobs);
    join_round(batcher, queue);
}

static void start_batch(struct batcher *batcher);

static void finish(struct work *work, bool succeeded)
{
    (void)succeeded;
    struct batcher *batcher = batcher_of(work);
    LIST_EACH(queue, &batcher->shares, struct store_queue, share.link) {
        if (queue->share.is_locked_out)
            put_back(batcher, queue);
        else
            finish_share(batcher, queue, false);
    }
    LIST_EACH(queue, &batcher->refused, struct store_queue, share.link)
        finish_share(batcher, queue, true);
    batcher->is_busy = false;
    start_batch(batcher);
}

static void start_batch(struct batcher *batcher)
{
    static const struct work_steps steps = {gather, run, finish};
    if (batcher->is_busy || list_is_empty(&batcher->round))
        return;
    batcher->is_busy = true;
    work_queue_submit(batcher->work_queue, &batcher->work, &steps);
}

void batcher_init(struct batcher *batcher, enum store_queue_kind kind, struct store *store,
                  struct work_queue *work_queue)
{
    *batcher = (struct batcher){kind, store, work_queue};
    list_init(&batcher->round);
    list_init(&batcher->shares);
    list_init(&batcher->refused);
}

void batcher_submit(struct batcher *batcher, struct data_job *job)
{
    struct store_queue *queue = &tenant_retain(job->tenant)->store_queues[batcher->kind];
    queue->submitted++;
    list_append(&queue->waiting, &job->base.link);
    join_round(batcher, queue);
    start_batch(batcher);
}
