/* The HTTP listeners of a daemon: admits their connections, times them out and drains them. */
#pragma once

#include "daemon/http/site.h"
#include "daemon/io/listener.h"

struct http_server {
    struct http_site site;
    struct listeners plain, secure;
    struct tls_certificates certificates;
    size_t max_connections;
    uv_timer_t sweep_timer;
};

void http_server_init(struct http_server *server, struct loop *loop, struct registry *registry,
                      struct supervisor *supervisor, void (*shrunk)(struct http_site *site));
MUST_CHECK bool http_server_listen(struct http_server *server, const struct config *config, struct fault *fault);
/* Before the loop first runs, and after each reload. Swaps `certificates` with those that it had. */
void http_server_configure(struct http_server *server, const struct config *config,
                           struct tls_certificates *certificates);
/* Takes over `fd`. */
void http_server_adopt(struct http_server *server, int fd, const struct ip_address *peer, bool is_secure);

/* Stops listening. Each connection closes once its responses have arrived. Without `is_final`, requests that are on
 * their way are still served. */
void http_server_drain(struct http_server *server, bool is_final);
/* The connections are freed in the loop's next turn. */
void http_server_close(struct http_server *server);

static inline bool http_server_is_empty(const struct http_server *server)
{
    return !server->site.connection_count && !server->site.exchange_count;
}
