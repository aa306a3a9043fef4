/* The daemon as a whole. Everything in it belongs to the one loop; what would block goes through a lane. */
#pragma once

#include "config/config.h"
#include "daemon/io/listener.h"
#include "daemon/rpc/server.h"
#include "daemon/supervisor/supervisor.h"
#include "daemon/tenant/tenant.h"

enum { DAEMON_SIGNAL_COUNT = 3 };

struct daemon {
    struct loop loop;
    struct config *config;
    struct tls_context *tls; /* NULL without TLS. */
    struct index tenants;
    struct index declared_tokens, stored_tokens; /* By hash. */
    struct store *store;                         /* NULL without `state_dir`. */

    /* Whatever alters tenants, tokens or modules is a job in `changes`, which checks the state, writes the store and
     * only then changes memory. So each sees the result of the one before, and what is visible is durable. */
    struct lane changes;
    struct lane reads, reloads, backups;

    struct listeners listeners;
    struct server server;
    struct budget reflection_traffic; /* Any token may ask, so it is charged to no tenant. */
    struct supervisor supervisor;
    struct metrics_server *metrics; /* NULL when off. */

    uv_signal_t signals[DAEMON_SIGNAL_COUNT];
    uv_timer_t farewell, drain_limit, watchdog;
    int64_t started_at;
    bool is_private, has_reload_failed;
};

struct plan;

/* Takes over the plan, and returns once the daemon has stopped. With a `private_socket` other than -1, it serves only
 * that connection, as an operator's, until it closes. */
MUST_CHECK bool daemon_serve(struct plan *plan, int private_socket, struct fault *fault);
/* Takes over the plan, and has its modules validated. It opens no listener and no store. */
MUST_CHECK bool daemon_check(struct plan *plan, struct fault *fault);
