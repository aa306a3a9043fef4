/* GetLogs and WatchGc: a tenant's journals, replayed and followed. */
#include "base/memory.h"
#include "daemon/service/services.h"

/* A follower with this much unread misses entries. */
#define FOLLOWER_BACKLOG (256 * KIB)

struct follower {
    struct journal_reader reader;
    struct rpc *rpc;
};

static void send_event(struct journal_reader *reader, struct bytes event)
{
    struct rpc *rpc = CONTAINER_OF(reader, struct follower, reader)->rpc;
    if (rpc_backlog(rpc) < FOLLOWER_BACKLOG)
        rpc_send_encoded(rpc, event);
}

static void stop_following(struct rpc *rpc)
{
    struct follower *follower = rpc->state;
    journal_unfollow(&follower->reader);
    free(follower);
    rpc_failf(rpc, FAULT_UNAVAILABLE, "the daemon is stopping");
}

static void on_abandoned(struct rpc *rpc, enum fault_kind cause)
{
    (void)cause;
    stop_following(rpc);
}

static bool start_following(struct rpc *rpc, struct journal *journal, struct fault *fault)
{
    static const struct rpc_hooks hooks = {.draining = stop_following, .abandoned = on_abandoned};
    struct follower *follower = memory_new(sizeof *follower, fault);
    if (!follower)
        return false;
    *follower = (struct follower){{send_event}, rpc};
    if (!journal_follow(journal, &follower->reader, fault)) {
        free(follower);
        return false;
    }
    rpc->state = follower;
    rpc->hooks = &hooks;
    return true;
}

static void serve_journal(struct rpc *rpc, struct journal *journal, bool wants_to_follow)
{
    bool follows = wants_to_follow && !rpc->connections->is_draining;
    struct fault fault;
    if (follows && !start_following(rpc, journal, &fault)) {
        rpc_fail(rpc, &fault);
        return;
    }
    struct follower replay = {{send_event}, rpc};
    rpc->is_paced = true;
    journal_replay(journal, &replay.reader);
    if (!follows)
        rpc_finish(rpc);
}

void serve_watch_gc(struct rpc *rpc, const void *message)
{
    serve_journal(rpc, &tenant_of(rpc)->pauses, ((const Tenure__V1__WatchGcRequest *)message)->follow);
}

void serve_get_logs(struct rpc *rpc, const void *message)
{
    serve_journal(rpc, &tenant_of(rpc)->log, ((const Tenure__V1__GetLogsRequest *)message)->follow);
}
