/* A tenant's recent events, in bounded memory, and the RPCs that follow them. */
#pragma once

#include "daemon/rpc/rpc.h"

struct journal {
    struct link entries, followers;
    size_t size, follower_count;
};

void journal_init(struct journal *journal);
/* It has no followers left. */
void journal_free(struct journal *journal);
/* A follower that has fallen behind misses the event. */
void journal_add(struct journal *journal, const ProtobufCMessage *event);
/* Takes over the RPC and sends it what there is. Without `follow`, that ends it. */
void journal_serve(struct journal *journal, struct rpc *rpc, bool follow);
