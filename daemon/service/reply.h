/* Replies that are built in an arena, so that building them needs no checks. */
#pragma once

#include "daemon/service/context.h"
#include "proto/message.h"

typedef const ProtobufCMessage *reply_builder(struct arena *arena, const struct rpc *rpc, const void *subject);

/* Ends the RPC with what `build` returns, or with the fault that it passes to arena_fail. */
void reply_with(struct rpc *rpc, reply_builder *build, const void *subject);
/* A list may be narrowed to one tenant, who must then exist. */
MUST_CHECK bool reply_check_filter(const struct rpc *rpc, const char *tenant, struct fault *fault);
/* reply_with, after that check. */
void reply_with_list(struct rpc *rpc, const char *tenant, reply_builder *build, const void *subject);

#define REPLY_NEW(arena, type) message_new(arena, &tenure__v1__##type##__descriptor)
