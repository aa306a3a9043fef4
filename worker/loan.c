#include "worker/loan.h"

#include "config/quantity.h"

#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct loan *loan_of(const struct budget_source *source)
{
    return CONTAINER_OF(source, struct loan, source);
}

static bool spend(struct worker_loan *shared, int64_t size)
{
    int64_t credit = shared->credit;
    while (credit >= size) {
        if (atomic_compare_exchange_weak(&shared->credit, &credit, credit - size))
            return true;
    }
    return false;
}

static void ask(struct loan *loan, size_t size)
{
    struct worker_loan *shared = loan->shared;
    uint32_t answers = shared->answers;
    channel_send(loan->channel, (struct worker_header){.type = WORKER_BORROW, .subject = size}, (struct bytes){0});
    channel_flush(loan->channel);
    while (shared->answers == answers)
        syscall(SYS_futex, &shared->answers, FUTEX_WAIT, answers, NULL);
}

/* Another thread may spend what was granted, so only a refusal ends the asking. */
static bool borrow(struct loan *loan, size_t size)
{
    uint32_t refusals = loan->shared->refusals;
    while (!spend(loan->shared, (int64_t)size)) {
        if (loan->shared->refusals != refusals)
            return false;
        ask(loan, size);
    }
    return true;
}

static bool take(struct budget_source *source, size_t size)
{
    struct loan *loan = loan_of(source);
    if (size == 0 || spend(loan->shared, (int64_t)size))
        return true;
    pthread_mutex_lock(&loan->asking);
    bool has_borrowed = borrow(loan, size);
    pthread_mutex_unlock(&loan->asking);
    return has_borrowed;
}

static void overdraw(struct budget_source *source, size_t size)
{
    loan_of(source)->shared->credit -= (int64_t)size;
}

static void give_back(struct budget_source *source, size_t size)
{
    loan_of(source)->shared->credit += (int64_t)size;
}

static size_t ceiling(const struct budget_source *source)
{
    return loan_of(source)->shared->ceiling;
}

void loan_open(struct loan *loan, struct worker_loan *shared, struct channel *channel, struct budget *budget)
{
    if (shared->ceiling == 0)
        return;
    *loan = (struct loan){{take, overdraw, give_back, ceiling}, shared, channel, PTHREAD_MUTEX_INITIALIZER};
    overdraw(&loan->source, budget->used);
    budget->source = &loan->source;
}

void loan_explain(const struct loan *loan, uint64_t memory, struct fault *fault)
{
    uint64_t most = loan->shared ? loan->shared->ceiling : memory;
    if (most >= memory)
        return;
    size_t length = strlen(fault->message);
    snprintf(fault->message + length, sizeof fault->message - length,
             "; for now the daemon's `memory_budget` lowers the tenant's limit to %s",
             quantity_format(QUANTITY_SIZE, most / MIB * MIB).text);
}
