/* Replies that are built in an arena, so that building them needs no checks. */
#pragma once

#include "daemon/rpc/rpc.h"
#include "runtime/base/arena.h"

typedef const ProtobufCMessage *reply_builder(struct arena *arena, const struct rpc *rpc, const void *subject);

/* Ends the RPC with what `build` returns, or with the fault that it passes to arena_fail. */
void reply_with(struct rpc *rpc, reply_builder *build, const void *subject);
/* The same, for a list that may be narrowed to one tenant, who must then exist. */
void reply_with_list(struct rpc *rpc, const char *tenant, reply_builder *build, const void *subject);

void *reply_new(struct arena *arena, const ProtobufCMessageDescriptor *type);
#define REPLY_NEW(arena, type) reply_new(arena, &tenure__v1__##type##__descriptor)
