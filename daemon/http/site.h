/* What the HTTP connections and exchanges of one daemon share. */
#pragma once

#include "config/config.h"
#include "daemon/fleet/fleet.h"
#include "daemon/supervisor/supervisor.h"
#include "daemon/tenant/registry.h"

/* Timeouts are counted in sweeps, so no request pays for a timer, and a pause of the daemon is held against nobody. */
enum { HTTP_SWEEP_MS = 250 };
#define HTTP_SWEEP (HTTP_SWEEP_MS * NS_PER_MS)

struct http_site {
    struct loop *loop;
    struct registry *registry;
    struct supervisor *supervisor;
    struct fleet *fleet;         /* NULL unless the store is shared. */
    const struct config *config; /* The one in force. */
    /* Called when a connection or an exchange has gone, once it is draining. */
    void (*shrunk)(struct http_site *site);
    bool is_draining;

    struct link idle, busy; /* Connections without exchanges, longest so first, and those with. */
    size_t connection_count, exchange_count;

    time_t date_time;
    char date[sizeof "Thu, 01 Jan 1970 00:00:00 GMT"];
};
