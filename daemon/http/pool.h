/* The connections of outbound requests. A pool is one tenant's, under one set of rules, so neither a connection, a TLS
 * session nor a name's addresses are ever used for another tenant, or after the rules have changed. */
#pragma once

#include "config/config.h"
#include "daemon/http/libcurl.h"
#include "daemon/http/resolver.h"
#include "daemon/tenant/tenant.h"

struct outbound_pools {
    uv_loop_t *loop;
    const struct config *config; /* The one in force. */
    struct link pools;
    uv_timer_t sweep_timer;
    size_t socket_count, max_sockets;
};

struct outbound_pool {
    struct outbound_pools *set;
    struct link link;
    struct tenant *tenant; /* Held. */
    char allow_outbound[OPTION_TEXT_SIZE], allow_networks[OPTION_TEXT_SIZE];
    struct resolver resolver;
    struct watcher watcher;
    CURLM *multi;
    size_t user_count;
    int64_t made_at, used_at;
};

/* A transfer's CURLOPT_PRIVATE points at one of these. */
struct pool_transfer {
    void (*done)(struct pool_transfer *transfer, CURLcode result);
};

void outbound_pools_init(struct outbound_pools *set, uv_loop_t *loop);
/* Later requests get new pools. */
void outbound_pools_configure(struct outbound_pools *set, const struct config *config);
/* No pool is in use. */
void outbound_pools_close(struct outbound_pools *set);

/* The tenant's pool for new requests, until pool_release. */
struct outbound_pool *pool_acquire(struct outbound_pools *set, struct tenant *tenant, struct fault *fault);
void pool_release(struct outbound_pool *pool);

/* These count sockets against the daemon's descriptors. Opening gives CURL_SOCKET_BAD, with errno, if it cannot. */
curl_socket_t pool_open_socket(struct outbound_pools *set, const struct curl_sockaddr *address);
/* For CURLOPT_CLOSESOCKETFUNCTION, with the set. */
int pool_close_socket(void *set, curl_socket_t fd);
