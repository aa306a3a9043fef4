/* Looks up the names of hosts on the loop, through c-ares. libcurl's own resolver takes a thread for each name, and
 * blocks the loop if a request is given up before that thread has ended. */
#pragma once

#include "base/fault.h"
#include "base/http.h"
#include "base/index.h"
#include "daemon/io/watch.h"

/* One tenant's, with its own cache. A zeroed one may be closed. */
struct resolver {
    struct watcher watcher;
    void *channel;
    struct index names;
};

struct lookup {
    /* `addresses` are joined by commas, those of IPv6 in brackets. It lasts until this returns. */
    void (*done)(struct lookup *lookup, enum http_error error, const char *addresses);
    struct link link; /* Removing it gives the lookup up. */
};

/* `servers` is a list of ADDRESS[:PORT], or empty for the system's. */
MUST_CHECK bool resolver_open(struct resolver *resolver, uv_loop_t *loop, const char *servers, struct fault *fault);
/* Nobody is waiting. */
void resolver_close(struct resolver *resolver);
/* `done` is called once, perhaps before this returns. */
void resolver_look_up(struct resolver *resolver, const char *name, struct lookup *lookup);
