/* Runs a batch together, or else job by job. */
#include "daemon/store/batch.h"

#include "daemon/store/transaction.h"

/* False only if the transaction is lost. */
static bool run_job(struct store_job *job, struct ledger *ledger, struct fault *fault)
{
    job->fault.kind = FAULT_NONE;
    if (job->run(job, ledger) || database_is_in_transaction(ledger->database))
        return true;
    *fault = job->fault;
    return false;
}

static bool run_shares(struct database *database, const void *subject, struct fault *fault)
{
    const struct link *shares = subject;
    LIST_EACH(share, shares, struct batch_share, link) {
        if (!ledger_open(&share->ledger, database, fault))
            return false;
        LIST_EACH(job, &share->jobs, struct store_job, link) {
            if (!run_job(job, &share->ledger, fault))
                return false;
        }
        if (!ledger_close(&share->ledger, fault))
            return false;
    }
    return true;
}

typedef bool batch_attempt(struct store *store, struct link *shares, struct fault *fault);

static bool try_to_read(struct store *store, struct link *shares, struct fault *fault)
{
    return transaction_read(store, run_shares, shares, fault);
}

static bool has_freed_space(const struct link *shares)
{
    LIST_EACH(share, shares, struct batch_share, link) {
        const struct usage *now = &share->ledger.usage, *before = &share->ledger.stored;
        if (now->instances < before->instances || now->instance_bytes < before->instance_bytes ||
            now->bucket_bytes < before->bucket_bytes)
            return true;
    }
    return false;
}

static bool try_to_write(struct store *store, struct link *shares, struct fault *fault)
{
    size_t size = 0;
    LIST_EACH(share, shares, struct batch_share, link) {
        LIST_EACH(job, &share->jobs, struct store_job, link)
            size += job->size;
    }
    bool ok = size ? transaction_add(store, run_shares, shares, size, fault)
                   : transaction_force(store, run_shares, shares, fault);
    if (ok && has_freed_space(shares))
        transaction_tidy(store);
    return ok;
}

static bool attempt_and_settle(struct store *store, struct link *shares, batch_attempt *attempt, struct fault *fault)
{
    LIST_EACH(share, shares, struct batch_share, link)
        share->ledger.stored = share->ledger.usage;
    if (attempt(store, shares, fault))
        return true;
    LIST_EACH(share, shares, struct batch_share, link)
        share->ledger.usage = share->ledger.stored;
    return false;
}

static void run_one_by_one(struct store *store, struct batch_share *share, batch_attempt *attempt)
{
    struct batch_share alone = {.ledger = share->ledger};
    struct link shares, waiting;
    list_init(&shares);
    list_init(&alone.jobs);
    list_append(&shares, &alone.link);
    list_move(&waiting, &share->jobs);
    LIST_EACH(job, &waiting, struct store_job, link) {
        struct fault fault;
        list_remove(&job->link);
        list_append(&alone.jobs, &job->link);
        if (!attempt_and_settle(store, &shares, attempt, &fault))
            job->fault = fault;
        list_remove(&job->link);
        list_append(&share->jobs, &job->link);
    }
    share->ledger = alone.ledger;
}

static void run_batch(struct store *store, struct link *shares, batch_attempt *attempt)
{
    struct fault fault;
    if (attempt_and_settle(store, shares, attempt, &fault))
        return;
    LIST_EACH(share, shares, struct batch_share, link)
        run_one_by_one(store, share, attempt);
}

void batch_write(struct store *store, struct link *shares)
{
    run_batch(store, shares, try_to_write);
}

void batch_read(struct store *store, struct link *shares)
{
    run_batch(store, shares, try_to_read);
}
