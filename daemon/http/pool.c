/* Each pool is a multi handle of libcurl, driven by the loop. */
#include "daemon/http/pool.h"

#include "base/memory.h"
#include "daemon/base/descriptors.h"

#include <errno.h>
#include <unistd.h>

enum { SWEEP_MS = 5000 };
#define IDLE_LIFE (30 * NS_PER_SECOND)
/* A new pool reads the system's resolvers afresh. */
#define LONGEST_LIFE (600 * NS_PER_SECOND)

/* ---- Driving libcurl */

static void on_ready(struct watcher *watcher, int fd, int events)
{
    CURLM *multi = CONTAINER_OF(watcher, struct outbound_pool, watcher)->multi;
    int count, mask = (events & UV_READABLE ? CURL_CSELECT_IN : 0) | (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0);
    curl.curl_multi_socket_action(multi, fd < 0 ? CURL_SOCKET_TIMEOUT : fd, mask, &count);
    for (const CURLMsg *message; (message = curl.curl_multi_info_read(multi, &count));) {
        struct pool_transfer *transfer;
        curl.curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        transfer->done(transfer, message->data.result);
    }
}

/* A socket that cannot be watched leaves its request to its deadline. An error here would end all the others. */
static int on_socket_change(CURL *easy, curl_socket_t fd, int what, void *context, void *socket)
{
    (void)easy;
    struct outbound_pool *pool = context;
    int events = (what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0);
    socket = watcher_set_socket(&pool->watcher, socket, fd, events);
    if (what != CURL_POLL_REMOVE)
        curl.curl_multi_assign(pool->multi, fd, socket);
    return 0;
}

/* libuv's clock is coarser than libcurl's. A timer that rang early would be set again and again for 0. */
static int on_timer_change(CURLM *multi, long milliseconds, void *pool)
{
    (void)multi;
    watcher_set_timer(&((struct outbound_pool *)pool)->watcher, milliseconds > 0 ? milliseconds + 1 : milliseconds);
    return 0;
}

curl_socket_t pool_open_socket(struct outbound_pools *set, const struct curl_sockaddr *address)
{
    errno = EMFILE;
    if (set->socket_count >= set->max_sockets)
        return CURL_SOCKET_BAD;
    int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    set->socket_count += fd >= 0;
    return fd;
}

int pool_close_socket(void *set, curl_socket_t fd)
{
    ((struct outbound_pools *)set)->socket_count--;
    return close(fd);
}

/* ---- A pool's life */

static void retire(struct outbound_pool *pool)
{
    if (pool->tenant->outbound_pool == pool)
        pool->tenant->outbound_pool = NULL;
}

static void free_pool(struct outbound_pool *pool)
{
    retire(pool);
    if (pool->multi)
        curl.curl_multi_cleanup(pool->multi);
    watcher_close(&pool->watcher);
    resolver_close(&pool->resolver);
    tenant_release(pool->tenant);
    list_remove(&pool->link);
    free(pool);
}

static void sweep(uv_timer_t *timer)
{
    struct outbound_pools *set = CONTAINER_OF(timer, struct outbound_pools, sweep_timer);
    int64_t now = clock_now();
    LIST_EACH(pool, &set->pools, struct outbound_pool, link) {
        if (now - pool->made_at > LONGEST_LIFE || (!pool->user_count && now - pool->used_at > IDLE_LIFE))
            retire(pool);
        if (!pool->user_count && pool->tenant->outbound_pool != pool)
            free_pool(pool);
    }
    if (list_is_empty(&set->pools))
        uv_timer_stop(timer);
}

static bool open_pool(struct outbound_pool *pool, struct fault *fault)
{
    struct outbound_pools *set = pool->set;
    if (!libcurl_load(fault) || !resolver_open(&pool->resolver, set->loop, set->config->outbound_resolvers, fault))
        return false;
    pool->multi = watcher_open(&pool->watcher, set->loop, on_ready) ? curl.curl_multi_init() : NULL;
    if (!pool->multi)
        return memory_fail(fault);
    curl.curl_multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, on_socket_change);
    curl.curl_multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, pool);
    curl.curl_multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, on_timer_change);
    curl.curl_multi_setopt(pool->multi, CURLMOPT_TIMERDATA, pool);
    curl.curl_multi_setopt(pool->multi, CURLMOPT_MAXCONNECTS, (long)tenant_settings(pool->tenant)->max_outbound);
    return true;
}

static struct outbound_pool *new_pool(struct outbound_pools *set, struct tenant *tenant, struct fault *fault)
{
    struct outbound_pool *pool = memory_new(sizeof *pool, fault);
    if (!pool)
        return NULL;
    *pool = (struct outbound_pool){.set = set, .tenant = tenant_retain(tenant), .made_at = clock_now()};
    memcpy(pool->allow_outbound, tenant_settings(tenant)->allow_outbound, sizeof pool->allow_outbound);
    memcpy(pool->allow_networks, tenant_settings(tenant)->allow_networks, sizeof pool->allow_networks);
    if (list_is_empty(&set->pools))
        uv_timer_start(&set->sweep_timer, sweep, SWEEP_MS, SWEEP_MS);
    list_append(&set->pools, &pool->link);
    if (open_pool(pool, fault))
        return pool;
    free_pool(pool);
    return NULL;
}

static bool is_current(const struct outbound_pool *pool)
{
    const struct settings *settings = tenant_settings(pool->tenant);
    return strcmp(pool->allow_outbound, settings->allow_outbound) == 0 &&
           strcmp(pool->allow_networks, settings->allow_networks) == 0;
}

struct outbound_pool *pool_acquire(struct outbound_pools *set, struct tenant *tenant, struct fault *fault)
{
    if (!tenant->outbound_pool || !is_current(tenant->outbound_pool))
        tenant->outbound_pool = new_pool(set, tenant, fault);
    if (tenant->outbound_pool)
        tenant->outbound_pool->user_count++;
    return tenant->outbound_pool;
}

void pool_release(struct outbound_pool *pool)
{
    pool->user_count--;
    pool->used_at = clock_now();
}

/* ---- The set */

void outbound_pools_init(struct outbound_pools *set, uv_loop_t *loop)
{
    *set = (struct outbound_pools){.loop = loop};
    list_init(&set->pools);
    uv_timer_init(loop, &set->sweep_timer);
}

void outbound_pools_configure(struct outbound_pools *set, const struct config *config)
{
    set->config = config;
    set->max_sockets = descriptor_limit() / 8 * 3;
    LIST_EACH(pool, &set->pools, struct outbound_pool, link)
        retire(pool);
}

void outbound_pools_close(struct outbound_pools *set)
{
    LIST_EACH(pool, &set->pools, struct outbound_pool, link)
        free_pool(pool);
}
