/* An RPC that alters the daemon's state, as an item in the queue of changes. Each kind embeds this as its first member.
 */
#pragma once

#include "daemon/service/access.h"
#include "daemon/service/audit.h"

struct change {
    struct work work;
    struct daemon *daemon;
    struct rpc *rpc;  /* NULL if a signal asked for it. */
    struct link turn; /* In its tenant's list. */
    struct actor actor;
    char act[512]; /* For the log. */
};

/* Returns `size` zeroed bytes that start with a change, or NULL if it has failed the RPC. */
void *change_new(struct rpc *rpc, size_t size, const char *act, ...) PRINTF_LIKE(3, 4);
void change_add_to_act(struct change *change, const char *format, ...) PRINTF_LIKE(2, 3);
/* A tenant's changes enter the queue one at a time, so that a pile of them holds up neither operators nor others. */
void change_submit(struct change *change, const struct work_steps *steps);

/* Logs the act and frees the change. After a success it returns the RPC, if there is one, for the caller to answer;
 * after a failure it answers with the work's fault, and returns NULL. */
struct rpc *change_end(struct change *change, bool succeeded);
/* The same, for an RPC whose answer is empty. */
void change_end_empty(struct change *change, bool succeeded);
