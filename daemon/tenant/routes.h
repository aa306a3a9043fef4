/* A tenant's routes: which module answers HTTP requests under each prefix. A zeroed table is empty. */
#pragma once

#include "base/index.h"
#include "config/name.h"
#include "config/route.h"

struct http_route {
    char prefix[ROUTE_PREFIX_SIZE];
    char module[NAME_LONGEST + 1];
    bool is_declared;
};

struct route_table {
    struct index declared, stored; /* A declared route hides a stored one with the same prefix. */
};

struct route_match {
    const struct http_route *route;
    char instance[NAME_LONGEST + 1];               /* Empty unless the route has one. */
    char prefix[ROUTE_PREFIX_SIZE + NAME_LONGEST]; /* As the path has it. Empty for "/". */
};

/* Returns a route for free(), having made room for it in `routes`. */
struct http_route *route_new(struct index *routes, const char *prefix, const char *module, struct fault *fault);
/* Frees each route, and empties the index. */
void route_index_free(struct index *routes);

const struct http_route *routes_find(const struct route_table *table, const char *prefix);
/* The route whose prefix sorts next, or NULL. */
const struct http_route *routes_next(const struct route_table *table, const char *prefix);
/* The longest prefix of a normal path, by whole segments. Of two as long, the one without an instance wins. */
MUST_CHECK bool routes_match(const struct route_table *table, struct bytes path, struct route_match *match);
