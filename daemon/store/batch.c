/* Runs a batch together, or else job by job. */
#include "daemon/store/batch.h"

#include "base/clock.h"
#include "daemon/store/directory.h"
#include "daemon/store/postgres.h"
#include "daemon/store/transaction.h"

#define LONGEST_LOCK_WAIT (20 * NS_PER_SECOND)
#define LOCK_PAUSE NS_PER_MS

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
        if (share->is_locked_out)
            continue;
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

static bool read_shared(struct database *database, const void *subject, struct fault *fault)
{
    const struct link *shares = subject;
    LIST_EACH(share, shares, struct batch_share, link) {
        if (!directory_check_tenant(database, &share->ledger, fault))
            return false;
    }
    return run_shares(database, shares, fault);
}

/* A batch waits for no lock, since every other tenant in it would wait too. */
static bool write_shared(struct database *database, const void *subject, struct fault *fault)
{
    const struct link *shares = subject;
    LIST_EACH(share, shares, struct batch_share, link) {
        if (!directory_try_tenant(database, &share->ledger, &share->is_locked_out, fault))
            return false;
    }
    return run_shares(database, shares, fault);
}

typedef bool batch_attempt(struct store *store, struct link *shares, struct fault *fault);

static bool try_to_read(struct store *store, struct link *shares, struct fault *fault)
{
    return transaction_read(store, store->watcher ? read_shared : run_shares, shares, fault);
}

/* Folding an instance's changes halves its bytes, but its next changes will need the room again. */
static bool has_freed_space(const struct link *shares)
{
    LIST_EACH(share, shares, struct batch_share, link) {
        const struct usage *now = &share->ledger.usage, *before = &share->ledger.stored;
        if (now->instances < before->instances || now->instance_bytes < before->instance_bytes / 4 ||
            now->bucket_bytes < before->bucket_bytes)
            return true;
    }
    return false;
}

static bool try_to_write(struct store *store, struct link *shares, struct fault *fault)
{
    if (store->watcher)
        return transaction_force(store, write_shared, shares, fault);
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

static void fail_all(struct batch_share *share, const struct fault *fault)
{
    LIST_EACH(job, &share->jobs, struct store_job, link)
        job->fault = *fault;
}

static void fail_locked_out(struct batch_share *share)
{
    struct fault fault;
    fault_set(&fault, FAULT_UNAVAILABLE, "the database in `store`: another daemon is changing the tenant");
    fail_all(share, &fault);
    share->is_locked_out = false;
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
        else if (alone.is_locked_out)
            fail_locked_out(&alone);
        list_remove(&job->link);
        list_append(&share->jobs, &job->link);
    }
    share->ledger = alone.ledger;
}

static void run_batch(struct store *store, struct database *database, struct link *shares, batch_attempt *attempt)
{
    struct fault fault;
    if (attempt_and_settle(store, shares, attempt, &fault))
        return;
    bool is_cut_off = store->watcher && !postgres_is_connected(database);
    LIST_EACH(share, shares, struct batch_share, link) {
        if (share->is_locked_out)
            continue;
        if (is_cut_off)
            fail_all(share, &fault);
        else
            run_one_by_one(store, share, attempt);
    }
}

static void give_up_if_overdue(struct batch_share *share)
{
    int64_t now = clock_now();
    if (share->is_locked_out && !share->locked_out_at)
        share->locked_out_at = now;
    if (share->is_locked_out && now - share->locked_out_at > LONGEST_LOCK_WAIT)
        fail_locked_out(share);
    if (!share->is_locked_out)
        share->locked_out_at = 0;
}

/* If no share could run, the next batch would be the same one, so it pauses. */
static void settle_lockouts(struct link *shares)
{
    bool has_any_run = list_is_empty(shares);
    LIST_EACH(share, shares, struct batch_share, link) {
        give_up_if_overdue(share);
        has_any_run |= !share->is_locked_out;
    }
    if (!has_any_run)
        nanosleep(&(struct timespec){.tv_nsec = LOCK_PAUSE}, NULL);
}

void batch_write(struct store *store, struct link *shares)
{
    run_batch(store, store->writer, shares, try_to_write);
    if (store->watcher)
        settle_lockouts(shares);
}

void batch_read(struct store *store, struct link *shares)
{
    run_batch(store, store->reader, shares, try_to_read);
}
