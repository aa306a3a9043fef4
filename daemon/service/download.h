/* An RPC that reads something large from the store, and sends it in chunks as fast as its client takes them. */
#pragma once

#include "daemon/service/context.h"

struct download;

struct download_hooks {
    /* Off the loop, as a job of the store. Fills `content`, which starts empty. */
    bool (*read)(struct download *download, struct ledger *ledger, struct fault *fault);
    /* Sends one message. The chunk starts at `sent`. */
    void (*send)(struct download *download, struct bytes chunk);
    void (*release)(struct download *download); /* May be NULL. */
};

struct download {
    struct data_job job;
    const struct download_hooks *hooks;
    struct rpc *rpc;
    struct buffer content;
    size_t sent;
};

/* Returns `size` zeroed bytes that start with a download, or NULL if it has failed the RPC. */
void *download_new(struct rpc *rpc, size_t size, const struct download_hooks *hooks);
void download_start(struct download *download);
