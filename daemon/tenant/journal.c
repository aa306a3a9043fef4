/* Recent events, kept encoded. */
#include "daemon/tenant/journal.h"

#include "base/memory.h"
#include "daemon/rpc/server.h"

#define JOURNAL_SIZE (64 * KIB)
#define FOLLOWER_BACKLOG (256 * KIB)
/* Each event costs the loop, which all tenants share, a send for each follower. */
enum { MOST_FOLLOWERS = 64 };

struct entry {
    struct link link;
    size_t size;
    uint8_t encoded[];
};

struct follower {
    struct link link;
    struct journal *journal;
    struct rpc *rpc;
};

void journal_init(struct journal *journal)
{
    list_init(&journal->entries);
    list_init(&journal->followers);
}

static void shrink(struct journal *journal, size_t size)
{
    LIST_EACH(oldest, &journal->entries, struct entry, link) {
        if (journal->size <= size)
            break;
        journal->size -= sizeof *oldest + oldest->size;
        list_remove(&oldest->link);
        free(oldest);
    }
}

void journal_free(struct journal *journal)
{
    assert(list_is_empty(&journal->followers));
    shrink(journal, 0);
}

static void stop_following(struct rpc *rpc)
{
    struct follower *follower = rpc->state;
    list_remove(&follower->link);
    follower->journal->follower_count--;
    free(follower);
    rpc_failf(rpc, FAULT_UNAVAILABLE, "the daemon is stopping");
}

static void on_abandoned(struct rpc *rpc, enum fault_kind cause)
{
    (void)cause;
    stop_following(rpc);
}

void journal_add(struct journal *journal, const ProtobufCMessage *event)
{
    struct entry *entry = malloc(sizeof *entry + protobuf_c_message_get_packed_size(event));
    if (!entry)
        return;
    entry->size = protobuf_c_message_pack(event, entry->encoded);
    list_append(&journal->entries, &entry->link);
    journal->size += sizeof *entry + entry->size;
    LIST_EACH(follower, &journal->followers, struct follower, link) {
        if (rpc_backlog(follower->rpc) < FOLLOWER_BACKLOG)
            rpc_send_encoded(follower->rpc, (struct bytes){entry->encoded, entry->size});
    }
    shrink(journal, JOURNAL_SIZE);
}

void journal_serve(struct journal *journal, struct rpc *rpc, bool follow)
{
    static const struct rpc_hooks hooks = {.draining = stop_following, .abandoned = on_abandoned};
    if (follow && journal->follower_count == MOST_FOLLOWERS) {
        rpc_failf(rpc, FAULT_LIMIT, "%d calls follow this log already, which is the most that may", MOST_FOLLOWERS);
        return;
    }
    LIST_EACH(entry, &journal->entries, struct entry, link)
        rpc_send_encoded(rpc, (struct bytes){entry->encoded, entry->size});
    if (!follow || rpc->server->is_draining) {
        rpc_finish(rpc);
        return;
    }
    struct fault fault;
    struct follower *follower = rpc->state = memory_new(sizeof *follower, &fault);
    if (!follower) {
        rpc_fail(rpc, &fault);
        return;
    }
    follower->journal = journal;
    follower->rpc = rpc;
    journal->follower_count++;
    list_append(&journal->followers, &follower->link);
    rpc->hooks = &hooks;
}
