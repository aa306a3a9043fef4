#include "daemon/http/resolver.h"

#include "base/clock.h"
#include "base/library.h"
#include "base/memory.h"
#include "base/text.h"
#include "config/host.h"
#include "config/libraries.h"
#include "config/option.h"

#define CARES_NO_DEPRECATED
#include <ares.h>

#define FUNCTIONS(X)              \
    X(ares_destroy)               \
    X(ares_freeaddrinfo)          \
    X(ares_getaddrinfo)           \
    X(ares_init_options)          \
    X(ares_process_fd)            \
    X(ares_set_servers_ports_csv) \
    X(ares_strerror)              \
    X(ares_timeout)
LIBRARY(ares, SONAME_ARES, FUNCTIONS);

enum { MOST_NAMES = 256, MOST_ADDRESSES_OF_FAMILY = 4, LONGEST_TTL_SECONDS = 60, FIRST_TIMEOUT_MS = 1000, TRIES = 3 };

struct name {
    char text[HOST_NAME_SIZE];
    bool is_pending;
    struct link lookups;
    int64_t expires_at;
    enum http_error error;
    struct buffer addresses;
};

/* ---- The channel */

static void set_timer(struct resolver *resolver)
{
    struct timeval storage;
    const struct timeval *next = ares.ares_timeout(resolver->channel, NULL, &storage);
    watcher_set_timer(&resolver->watcher, next ? next->tv_sec * 1000 + next->tv_usec / 1000 + 1 : -1);
}

static void on_ready(struct watcher *watcher, int fd, int events)
{
    struct resolver *resolver = CONTAINER_OF(watcher, struct resolver, watcher);
    ares.ares_process_fd(resolver->channel, events & UV_READABLE ? fd : ARES_SOCKET_BAD,
                         events & UV_WRITABLE ? fd : ARES_SOCKET_BAD);
    set_timer(resolver);
}

/* A socket that cannot be watched makes its queries time out. */
static void on_socket_state(void *watcher, ares_socket_t fd, int reads, int writes)
{
    watcher_set_socket(watcher, watcher_find_socket(watcher, fd), fd,
                       (reads ? UV_READABLE : 0) | (writes ? UV_WRITABLE : 0));
}

bool resolver_open(struct resolver *resolver, uv_loop_t *loop, const char *servers, struct fault *fault)
{
    if (!ares_load(fault))
        return false;
    if (!watcher_open(&resolver->watcher, loop, on_ready))
        return memory_fail(fault);
    ares_channel channel;
    struct ares_options options = {.timeout = FIRST_TIMEOUT_MS,
                                   .tries = TRIES,
                                   .sock_state_cb = on_socket_state,
                                   .sock_state_cb_data = &resolver->watcher};
    int status =
        ares.ares_init_options(&channel, &options, ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SOCK_STATE_CB);
    resolver->channel = status == ARES_SUCCESS ? channel : NULL;
    char list[OPTION_TEXT_SIZE], *end = list;
    for (const char *at = servers; (*end = *at); at++)
        end += *at != ' ';
    if (resolver->channel && *list)
        status = ares.ares_set_servers_ports_csv(channel, list);
    if (status != ARES_SUCCESS)
        return fault_set(fault, FAULT_INTERNAL, "cannot set up DNS: %s", ares.ares_strerror(status));
    return true;
}

static void free_name(struct name *name)
{
    buffer_free(&name->addresses);
    free(name);
}

void resolver_close(struct resolver *resolver)
{
    if (resolver->channel)
        ares.ares_destroy(resolver->channel);
    watcher_close(&resolver->watcher);
    INDEX_EACH(name, &resolver->names, struct name)
        free_name(name);
    index_free(&resolver->names);
}

/* ---- Names */

static void answer(const struct name *name, struct lookup *lookup)
{
    lookup->done(lookup, name->error, (const char *)name->addresses.data);
}

/* Returns how long they may be kept, in seconds. */
static int take_addresses(struct name *name, const struct ares_addrinfo *result)
{
    int ttl = LONGEST_TTL_SECONDS, counts[2] = {0};
    struct ip_address address;
    for (const struct ares_addrinfo_node *node = result->nodes; node; node = node->ai_next) {
        if (!ip_of_socket_address(node->ai_addr, &address) || counts[ip_is_v4(&address)]++ >= MOST_ADDRESSES_OF_FAMILY)
            continue;
        buffer_printf(&name->addresses, ip_is_v4(&address) ? "%s%s" : "%s[%s]", name->addresses.size ? "," : "",
                      ip_format(&address).text);
        ttl = MIN(ttl, node->ai_ttl);
    }
    return ttl;
}

/* Even a failure is kept for a second, so that a guest cannot flood the servers with one name. */
static void on_answer(void *context, int status, int timeouts, struct ares_addrinfo *result)
{
    (void)timeouts;
    struct name *name = context;
    buffer_free(&name->addresses);
    int ttl = status == ARES_SUCCESS ? take_addresses(name, result) : 0;
    if (result)
        ares.ares_freeaddrinfo(result);
    bool is_found = name->addresses.size && !name->addresses.failed;
    name->error = is_found ? HTTP_ERROR_NONE : status == ARES_ETIMEOUT ? HTTP_ERROR_DNS_TIMEOUT : HTTP_ERROR_DNS;
    name->expires_at = clock_now() + MAX(ttl, 1) * NS_PER_SECOND;
    for (struct lookup *lookup; (lookup = LIST_FRONT(&name->lookups, struct lookup, link));) {
        list_remove(&lookup->link);
        answer(name, lookup);
    }
    name->is_pending = false;
}

static bool make_room(struct index *names)
{
    struct fault ignored;
    if (names->count < MOST_NAMES)
        return index_reserve(names, 1, &ignored);
    struct name *oldest = NULL;
    INDEX_EACH(name, names, struct name) {
        if (!name->is_pending && (!oldest || name->expires_at < oldest->expires_at))
            oldest = name;
    }
    if (oldest)
        free_name(index_remove(names, oldest->text));
    return oldest != NULL;
}

static struct name *find_name(struct resolver *resolver, const char *text)
{
    struct name *name = index_find(&resolver->names, text);
    if (name)
        return name;
    name = make_room(&resolver->names) ? calloc(1, sizeof *name) : NULL;
    if (!name)
        return NULL;
    TEXT_COPY(name->text, text);
    list_init(&name->lookups);
    index_insert(&resolver->names, name);
    return name;
}

void resolver_look_up(struct resolver *resolver, const char *text, struct lookup *lookup)
{
    /* Sorting would connect a socket to each address, before any has been checked. */
    static const struct ares_addrinfo_hints hints = {.ai_flags = ARES_AI_NOSORT, .ai_socktype = SOCK_STREAM};
    struct name *name = find_name(resolver, text);
    if (!name) {
        lookup->done(lookup, HTTP_ERROR_CONNECTION_LIMIT_REACHED, NULL);
    } else if (name->is_pending) {
        list_append(&name->lookups, &lookup->link);
    } else if (clock_now() < name->expires_at) {
        answer(name, lookup);
    } else {
        name->is_pending = true;
        list_append(&name->lookups, &lookup->link);
        ares.ares_getaddrinfo(resolver->channel, name->text, NULL, &hints, on_answer, name);
        set_timer(resolver);
    }
}
